// clang-22 --target=x86_64-linux-gnu -Os
// Each is one lock bts. llc needs the literal in both the atomicrmw and the and, or it makes a loop.
// has: lock
// has: bts
// lacks: cmpxchg
#define BIT (1ul << 40)
int claim(unsigned long *a, unsigned long *b) {
    if (__atomic_fetch_or(a, BIT, __ATOMIC_SEQ_CST) & BIT) return 1;
    return (__atomic_fetch_or(b, BIT, __ATOMIC_SEQ_CST) & BIT) ? 2 : 3;
}
