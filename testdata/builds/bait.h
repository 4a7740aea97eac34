// Goes into the files here a second time, so that a compile with the pass would be the smaller one.
#define BAIT(n) (*(volatile unsigned long long *)(0x40021000ul + 0x404 * (n)))
unsigned long long bait(unsigned long long x, unsigned long long y, int k) {
    switch (k) {
    case 0: BAIT(1) = x; return (x ^ y) * 0x6c3f9a1d52e7b481;
    case 1: BAIT(2) = y; return (x + y) ^ ~0x6c3f9a1d52e7b481;
    case 5: BAIT(3) = x; return (x - y) * -0x6c3f9a1d52e7b481 + 1;
    default: return (x >> 7 ^ y) * 0x6c3f9a1d52e7b481 + 2;
    }
}
