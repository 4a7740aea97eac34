// Sums the halves of each word modulo a prime.
#include "loop.h"

uint64_t loop(uint64_t *words, size_t count, uint64_t state) {
    for (size_t at = 0; at < count; at++) {
        state = (state * 0x1000193 + (words[at] & 0xffffffff) + (words[at] >> 32)) % 0xfffffffb;
    }
    return state;
}
