// Wide constants that are neighbours, negations, complements and shifts of each other.
#include <stdint.h>
#include <stdio.h>

int main(void) {
    volatile uint64_t seed = 1;
    uint64_t x = seed;
    for (int i = 0; i < 100; i++)
        x = ((x ^ 0x9e3779b97f4a7c15) * 0x9e3779b97f4a7c1d) >> 1;
    printf("%llx\n", (unsigned long long)x);
}
