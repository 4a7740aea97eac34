// Constants next to operands that must stay literal, and in unusual flow of control.
#include <stdarg.h>

#include "runtime/runtime.h"

#define KEY 0x3c6ef35fu

typedef u32 lanes __attribute__((vector_size(16)));

NOINLINE static u32 classify(u32 x) {
    switch (x ^ KEY) {
    case KEY: case KEY + 9: case KEY + 70000: return KEY + 4;
    case KEY + 1: return (u32)opaque(x) * KEY;
    case 77: __builtin_trap();
    default: return x > KEY + 8 ? KEY + 12 : (u32)opaque(KEY + 16);
    }
}

NOINLINE static u32 interpret(const u8 *code, u32 x) {
    static void *const handlers[] = {&&add, &&flip, &&stop};
    goto *handlers[*code++];
add:
    x += KEY + 20;
    goto *handlers[*code++];
flip:
    x = (x ^ KEY) * (KEY + 2);
    goto *handlers[*code++];
stop:
    return x;
}

NOINLINE static u32 two_entries(u32 x) {
    if (x & 1)
        goto middle;
    do {
        x = (u32)opaque(x) * KEY;
    middle:
        x = (u32)opaque(x) + (KEY + 6);
    } while (x >> 29);
    return x;
}

NOINLINE static u32 literals(u32 x) {
    __asm__ volatile("/* %0 */" : : "i"(KEY));
    __asm__ goto("/* %0 */" : : "i"(KEY + 4) : : other);
    x = (x ^ KEY) * (KEY + 4) + __builtin_constant_p(x + KEY);
    if (__builtin_expect(x == KEY, 0))
    other:
        return KEY + 8;
    return __builtin_add_overflow(x, KEY, &x) ? __builtin_rotateleft32(x ^ KEY, 7) : x;
}

NOINLINE static u32 sum(u32 count, ...) {
    volatile u32 fixed[1300], sized[count];
    va_list arguments;
    va_start(arguments, count);
    fixed[1299] = 1300;
    for (u32 at = 0; at < count; at++)
        fixed[1299] += sized[at] = va_arg(arguments, u32) ^ KEY;
    va_end(arguments);
    return fixed[1299] * (KEY + 2) + sized[0];
}

NOINLINE static u32 vectors(u32 x) {
    lanes v = ((lanes){x, x >> 1, x >> 2, KEY} ^ KEY) * (lanes){KEY, KEY + 2, KEY + 4, KEY + 6};
    return (v[0] ^ KEY) + v[1] + v[2] + v[3] * KEY;
}

// Thumb-1 has neither tail calls nor atomic instructions.
#if !defined(__ARM_ARCH_6M__)
NOINLINE u32 finish(u32 x, u32 y) {
    static u32 shared = KEY;
    u32 expected = KEY;
    __atomic_compare_exchange_n(&shared, &expected, KEY + 4, 0, __ATOMIC_SEQ_CST, __ATOMIC_RELAXED);
    return __atomic_fetch_xor(&shared, KEY + 8, __ATOMIC_ACQ_REL) + x * y;
}

NOINLINE u32 forward(u32 x, u32 y) {
    if (x > KEY)
        __attribute__((musttail)) return finish(KEY + 4, KEY + 8);
    return y ^ KEY;
}
#else
#define forward(x, y) (x)
#endif

#ifdef _WIN32
u32 guarded(u32 x) {
    __try {
        __try {
            x = classify(x) ^ KEY;
        } __finally {
            report(opaque(0x123456789abcdef1) * 0x123456789abcdef9);
        }
    } __except (_exception_code() == KEY) {
        report(opaque(0x123456789abcdef1) * 0x123456789abcdef9);
    }
    return x;
}
#endif

void run(void) {
    static const u8 code[] = {0, 1, 1, 0, 1, 2};
    for (u32 turn = 0; turn < opaque(12); turn++) {
        u32 x = turn & 1 ? turn * 0x9e3779b1 : (KEY + turn / 2) ^ KEY;
        report(classify(x));
        report(interpret(code + turn % 5, x));
        report(two_entries(x));
        report(literals(x));
        report(sum(3, KEY + 1, x, KEY + 3));
        report(vectors(x));
        report(forward(x, turn));
    }
}
