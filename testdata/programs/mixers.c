// Constants of every width that are neighbours, negations, complements and shifts of each other.
#include "runtime/runtime.h"

#define WIDE 0x5bd3a9c1e7046f2dull
#define NARROW 0x6b43a9b5u

NOINLINE static u64 mix64(u64 x) {
    x = (x ^ WIDE) * (WIDE + 8);
    x = (x ^ x >> 29) + ~WIDE;
    x = (x ^ x >> 31) * -WIDE;
    return (x ^ x >> 27) - (WIDE << 5);
}

NOINLINE static u32 mix32(u32 x, u32 rounds) {
    while (rounds--) {
        x = (x ^ NARROW) * (NARROW + 2);
        x = x < NARROW - 40 ? x + ~NARROW : (x >> 3) ^ (NARROW >> 4);
    }
    return x % 1000003 + x / 1000033;
}

NOINLINE static u16 mix16(u16 x) { return (u16)((x ^ 0xb5a7) * 0xb5afu) < 0xb5b3 ? x + 0x4a58 : x; }

// These lie on both sides of the largest signed value, and of zero.
NOINLINE static void extremes(u64 x) {
    report(x ^ 0x7ffffffffffffb21);
    report(x * 0x80000000000001b3);
    report((u32)x ^ 0x7ffffb21);
    report((u32)x * 0x800001b3);
    report((i64)(i32)x < -0x7ffffe4d);
}

NOINLINE static u64 zero_bytes(u64 word, u8 byte) {
    word ^= byte * 0x0101010101010101ull;
    return (word - 0x0101010101010101) & ~word & 0x8080808080808080;
}

NOINLINE static void three(u64 a, u64 b, u64 c) { report(opaque(a) + 3 * opaque(b) + 5 * opaque(c)); }

#ifdef __SIZEOF_INT128__
NOINLINE static u64 mix128(u64 x) {
    unsigned __int128 key = (unsigned __int128)WIDE << 64 | (WIDE + 16), y = x;
    y = (y ^ key) * (key + 4);
    y = (y ^ y >> 61) + (key + ((unsigned __int128)1 << 64));
    return (u64)(y >> 64) ^ (u64)y;
}
#else
#define mix128 mix64
#endif

void run(void) {
    for (u64 x = opaque(1), turns = opaque(20); turns--; x = mix64(x)) {
        report(mix32((u32)x, x & 7));
        report(mix16((u16)x));
        report(zero_bytes(x, (u8)(x >> 16)));
        report(mix128(x));
        extremes(x);
        three(opaque(WIDE + 24), opaque(WIDE - 100), x & 1 ? WIDE + 1 : WIDE + 2);
    }
}
