/* Stands in for the hardware under qemu's user mode, where registers are plain memory. */
#include "logger.h"

#ifdef __riscv
enum { WRITE = 64, EXIT = 93, MMAP = 222 };
#define ARGUMENT(n) __asm__("a" #n)
#define TRAP "mv a7, %1\n ecall"
#define CLOBBERS "memory", "a7"
#else
enum { WRITE = 4, EXIT = 1, MMAP = 192 };
#define ARGUMENT(n) __asm__("r" #n)
#define TRAP "push {r7}\n mov r7, %1\n svc 0\n pop {r7}"
#define CLOBBERS "memory"
#endif

static void linux_call(long number, long first, long second, long third, long fourth) {
    register long a ARGUMENT(0) = first, b ARGUMENT(1) = second, c ARGUMENT(2) = third;
    register long d ARGUMENT(3) = fourth, e ARGUMENT(4) = -1, f ARGUMENT(5) = 0;
    __asm__ volatile(TRAP : "+r"(a) : "r"(number), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f) : CLOBBERS);
}

void board_transmit(void) {
    char byte = (char)UART_DATA;
    linux_call(WRITE, 1, (long)&byte, 1, 0);
}

void board_convert(void) {
    ADC_DATA = (ADC_DATA * 1237 + ADC_CHANNEL * 411 + 89) & 0xfff;
    ADC_STATUS |= READY;
}

/* A digest of every register, so that a write to the wrong one shows. */
uint32_t board_state(void) {
    uint32_t digest = 0;
    for (uint32_t offset = 0; offset < PERIPHERALS_SIZE; offset += 4)
        digest = digest * 31 + REG(offset);
    return digest;
}

void _start(void) {
    enum { READ_WRITE = 3, FIXED_ANONYMOUS = 0x32 };
    linux_call(MMAP, PERIPHERALS, PERIPHERALS_SIZE, READ_WRITE, FIXED_ANONYMOUS);
    CLOCK_CONTROL = CLOCK_BACKUP = UART_STATUS = RTC_CONTROL = READY;
    linux_call(EXIT, main(), 0, 0, 0);
}
