#include "logger.h"

enum { PROGRAM = 1, ERASE = 2, START = 0x40, LOCKED = 0x80, ERRORS = 0x14 };

static inline void unlock(void) {
    while (FLASH_STATUS & BUSY) {}
    if (FLASH_CONTROL & LOCKED) {
        FLASH_KEY = 0x31415926;
        FLASH_KEY = ~0x31415926u;
    }
}

bool flash_erase(uint32_t address) {
    unlock();
    FLASH_CONTROL = ERASE;
    FLASH_ADDRESS = address;
    FLASH_CONTROL |= START;
    while (FLASH_STATUS & BUSY) {}
    FLASH_CONTROL = LOCKED;
    return !(FLASH_STATUS & ERRORS);
}

bool flash_write(uint32_t address, const uint32_t *words, uint32_t count) {
    unlock();
    FLASH_CONTROL = PROGRAM;
    for (uint32_t i = 0; i < count && !(FLASH_STATUS & ERRORS); i++) {
        FLASH_ADDRESS = address + 4 * i;
        FLASH_DATA = words[i];
        while (FLASH_STATUS & BUSY) {}
    }
    FLASH_CONTROL = LOCKED;
    return !(FLASH_STATUS & ERRORS);
}
