// Input and output for the drivers. Both are cheap, so that the library's instructions dominate.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs(#condition "\n", stderr), exit(1)))

// Words in a random order, which compress about as well as prose.
static inline uint8_t *prose(size_t size) {
    static const char words[16][8] = {"the ", "base ", "of ", "a ", "block ", "loop, ", "is ", "hoisted ",
                                      "above ", "each ", "use.\n", "and ", "offset ", "0x40 ", "in ", "call "};
    uint8_t *text = malloc(size + 8);
    uint32_t state = 1;
    for (size_t at = 0; at < size;) {
        state = state * 69069 + 1;
        const char *word = words[state >> 28];
        memcpy(text + at, word, 8);
        at += strnlen(word, 8);
        text[at - 2] ^= (state >> 20 & 31) ? 0 : state >> 12 & 15;
    }
    return text;
}

static inline void print_checksum(const void *bytes, size_t size) {
    uint32_t sum = 0;
    for (size_t at = 0; at < size; at++)
        sum = sum * 33 + ((const uint8_t *)bytes)[at];
    printf("%zu bytes, %08x\n", size, (unsigned)sum);
}
