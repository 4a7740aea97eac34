#include "logger.h"

void serial_start(uint32_t divider, enum parity parity, bool flow_control) {
    PIN_MODE_HIGH = (PIN_MODE_HIGH & ~0xff0u) | 0x4b0;
    UART_CONTROL = 0;
    UART_BAUD = divider;
    UART_FRAME &= ~0x3000u;
    if (parity != NO_PARITY)
        UART_CONTROL |= parity == ODD ? 0x1600 : 0x1400;
    if (flow_control) {
        PIN_MODE_HIGH = (PIN_MODE_HIGH & ~0xff000u) | 0xb4000;
        UART_FLOW |= 0x300;
    }
    UART_CONTROL |= 0x200c;
}

static void send(char byte) {
    while (!(UART_STATUS & READY)) {}
    UART_DATA = (uint8_t)byte;
    board_transmit();
}

void serial_text(const char *text) {
    while (*text)
        send(*text++);
}

void serial_hex(uint32_t value) {
    for (int shift = 28; shift >= 0; shift -= 4)
        send("0123456789abcdef"[value >> shift & 15]);
    send(' ');
}
