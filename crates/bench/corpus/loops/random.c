// Fills the buffer from a congruential generator, and scrambles each output.
#include "loop.h"

uint64_t loop(uint64_t *words, size_t count, uint64_t state) {
    for (size_t at = 0; at < count; at++) {
        state = state * 0x5b1d37c4e9a2f06d + 0x3c6ef372a54ff53b;
        uint64_t output = (state ^ state >> 29) * 0xb492b66fbe98f273;
        words[at] = output ^ output >> 32;
    }
    return state;
}
