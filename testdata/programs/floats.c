// Floating-point constants keep their bits, and give the same results, when they come from a table.
#include "runtime/runtime.h"

#define TWICE(statements) statements; if (opaque(1)) { statements; }

NOINLINE static void narrow(float value) { report(__builtin_bit_cast(u32, value)); }
NOINLINE static void wide(double value) { report(__builtin_bit_cast(u64, value)); }

// This needs no arithmetic, which a machine without a C library may lack.
__attribute__((minsize)) NOINLINE static void oddities(void) {
    TWICE(narrow(__builtin_nansf("0x12345")); narrow(-__builtin_nanf("0x2beef")); narrow(-0.0f); narrow(0x1.2345p-130f));
    TWICE(wide(__builtin_nans("0x123456789abcd")); wide(-0.0); wide(0x1.23456789abcp-1030); wide(__builtin_inf()));
    TWICE(narrow(opaque(0) ? 0.1f : 0.7f); wide(0.1); wide(__builtin_nans("0x123456789abcd")); wide(0.1));
}

#if defined __riscv && __riscv_xlen == 32
#define HARDWARE __attribute__((target("arch=+f"), minsize))
#else
#define HARDWARE __attribute__((minsize))
#endif

HARDWARE NOINLINE static void curves(int steps) {
    for (int step = 0; step < steps; step++) {
        float x = step * 0.37f - 1.9f;
        float y = (((0.0021337f * x - 0.0173311f) * x + 0.0719371f) * x - 0.2113773f) * x + 0.4931177f;
        if (y > 0.4931177f) narrow(y / 0.0719371f);
        narrow(x < 0.37f ? y * 0.37f + 0.0719371f : 0.4931177f - y);
    }
}

void run(void) {
    oddities();
    curves(opaque(12));
}
