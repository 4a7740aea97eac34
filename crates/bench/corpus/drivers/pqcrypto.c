// Derives a key with SHAKE, encrypts with AES, and hashes the result with SHA-2.
#include "driver.h"

#include "aes.h"
#include "fips202.h"
#include "sha2.h"

enum { BLOCKS = 8000, SIZE = 16 * BLOCKS };

int main(void) {
    uint8_t *text = prose(SIZE), *secret = malloc(SIZE), key[16], digests[32 + 48];
    shake128(key, sizeof key, text, SIZE);
    aes128ctx cipher;
    aes128_ecb_keyexp(&cipher, key);
    aes128_ecb(secret, text, BLOCKS, &cipher);
    sha256(digests, secret, SIZE);
    sha384(digests + 32, secret, SIZE);
    print_checksum(digests, sizeof digests);
}
