// Counts the words that hold a line feed, eight bytes at a time.
#include "loop.h"

uint64_t loop(uint64_t *words, size_t count, uint64_t state) {
    for (size_t at = 0; at < count; at++) {
        uint64_t word = (words[at] += state) ^ 0x0a0a0a0a0a0a0a0a;
        state += ((word - 0x0101010101010101) & ~word & 0x8080808080808080) != 0;
    }
    return state;
}
