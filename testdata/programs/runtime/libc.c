// The runtime where there is a C library.
#include <stdio.h>
#include <sys/mman.h>

#include "runtime.h"

void report(u64 value) { printf("%016llx\n", (unsigned long long)value); }

u64 opaque(u64 value) { return value; }

int main(void) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED;
    if (mmap((void *)DEVICE, DEVICE_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED)
        return 1;
    run();
}
