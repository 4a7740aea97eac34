// Deflates at three levels, and inflates again.
#include "driver.h"
#include "zlib.h"

enum { SIZE = 150000 };

int main(void) {
    uint8_t *text = prose(SIZE), *packed = malloc(compressBound(SIZE)), *unpacked = malloc(SIZE);
    for (int level = 1; level <= 7; level += 3) {
        uLongf packed_size = compressBound(SIZE), unpacked_size = SIZE;
        REQUIRE(compress2(packed, &packed_size, text, SIZE, level) == Z_OK);
        REQUIRE(uncompress(unpacked, &unpacked_size, packed, packed_size) == Z_OK);
        REQUIRE(memcmp(text, unpacked, SIZE) == 0);
        printf("%lu bytes, %08lx\n", packed_size, crc32(0, packed, packed_size));
    }
}
