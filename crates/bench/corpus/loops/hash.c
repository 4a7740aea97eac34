// Hashes words by multiplying and folding.
#include "loop.h"

uint64_t loop(uint64_t *words, size_t count, uint64_t state) {
    for (size_t at = 0; at < count; at++) {
        uint64_t word = words[at] * 0xd6e8a4f1c9b37255;
        word = (word ^ word >> 31) * 0xa3b195354a39b70d;
        state = (state ^ word) * 0x8cb92ba72f3d8dd7 + 0x52dce7291b873593;
    }
    return state;
}
