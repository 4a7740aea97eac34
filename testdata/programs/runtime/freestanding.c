// The runtime for 32-bit RISC-V and LoongArch, for which Debian has no C library.
#include "runtime.h"

#ifdef __loongarch__
#define TRAP "syscall 0"
#else
#define TRAP "ecall"
#endif

enum { WRITE = 64, EXIT = 93, MMAP = 222 };
enum { READ_WRITE = 3, PRIVATE_ANONYMOUS_FIXED = 0x32 };

static void linux_call(long number, long first, long second, long third, long fourth) {
    register long a0 __asm__("a0") = first, a1 __asm__("a1") = second, a2 __asm__("a2") = third;
    register long a3 __asm__("a3") = fourth, a4 __asm__("a4") = -1, a5 __asm__("a5") = 0;
    register long a7 __asm__("a7") = number;
    __asm__ volatile(TRAP : "+r"(a0) : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a5), "r"(a7) : "memory");
}

void report(u64 value) {
    char line[17];
    for (int at = 15; at >= 0; at--, value >>= 4)
        line[at] = "0123456789abcdef"[value & 15];
    line[16] = '\n';
    linux_call(WRITE, 1, (long)line, sizeof line, 0);
}

u64 opaque(u64 value) { return value; }

void _start(void) {
    linux_call(MMAP, DEVICE, DEVICE_BYTES, READ_WRITE, PRIVATE_ANONYMOUS_FIXED);
    run();
    linux_call(EXIT, 0, 0, 0, 0);
}
