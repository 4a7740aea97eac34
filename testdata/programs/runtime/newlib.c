// The runtime for a Cortex-M with newlib. It runs under qemu's user mode, and so calls Linux.
#include <stdio.h>
#include <stdlib.h>

#include "runtime.h"

enum { EXIT = 1, WRITE = 4, MMAP = 192 };

static long linux_call(long number, long first, long second, long third, long fourth) {
    register long a __asm__("r0") = first, b __asm__("r1") = second, c __asm__("r2") = third;
    register long d __asm__("r3") = fourth, e __asm__("r4") = -1, f __asm__("r5") = 0;
    __asm__ volatile("push {r7}\n mov r7, %1\n svc 0\n pop {r7}"
                     : "+r"(a) : "r"(number), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f) : "memory");
    return a;
}

__attribute__((used)) int _write(int file, const char *bytes, int count) { return linux_call(WRITE, file, (long)bytes, count, 0); }

__attribute__((used)) void _exit(int status) {
    for (;;) linux_call(EXIT, status, 0, 0, 0);
}

__attribute__((used)) void *_sbrk(int growth) {
    static _Alignas(8) char heap[1 << 20];
    static int used;
    used += growth;
    return heap + used - growth;
}

void report(u64 value) { printf("%08lx%08lx\n", (unsigned long)(value >> 32), (unsigned long)value); }

u64 opaque(u64 value) { return value; }

// A program has either this or a `main` of its own.
__attribute__((weak)) void run(void) {}

__attribute__((weak)) int main(int count, char **arguments) {
    run();
    return 0;
}

void *__dso_handle;
__attribute__((used)) void _init(void) {}
__attribute__((used)) void _fini(void) {}
void __libc_init_array(void);

__attribute__((used)) void _start(void) {
    enum { READ_WRITE_RUN = 7, FIXED_ANONYMOUS = 0x32 };
    linux_call(MMAP, DEVICE, DEVICE_BYTES, READ_WRITE_RUN, FIXED_ANONYMOUS);
    __libc_init_array();
    exit(main(0, 0));
}
