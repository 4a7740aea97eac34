// Runs `loop` over a buffer of words, often enough that nothing else counts.
#include <stdint.h>
#include <stdio.h>

enum { WORDS = 4096, ROUNDS = 100 };

__attribute__((noinline)) uint64_t loop(uint64_t *words, size_t count, uint64_t state);

int main(void) {
    static uint64_t words[WORDS];
    uint64_t state = 1;
    for (size_t at = 0; at < WORDS; at++)
        words[at] = at * at * at * at * at;
    for (int round = 0; round < ROUNDS; round++)
        state = loop(words, WORDS, state);
    printf("%016llx\n", (unsigned long long)state);
}
