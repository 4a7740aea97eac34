#include "logger.h"

void clock_start(enum speed speed) {
    CLOCK_CONTROL |= 1u << 16;
    while (!(CLOCK_CONTROL & READY)) {}
    switch (speed) {
    case SLOW:
        FLASH_WAIT &= ~7u;
        CLOCK_CONFIG = 0x00000481;
        break;
    case NORMAL:
        FLASH_WAIT = (FLASH_WAIT & ~7u) | 1;
        CLOCK_CONFIG = 0x00110402;
        CLOCK_CONTROL |= 1u << 24;
        break;
    case FAST:
        FLASH_WAIT = (FLASH_WAIT & ~7u) | 0x12;
        CLOCK_CONFIG = 0x001d8402;
        CLOCK_CONTROL |= 1u << 24 | 1u << 19;
        break;
    }
    CLOCK_FAST_BUS |= 0x4205;
    CLOCK_SLOW_BUS |= 0x18000002;
    CLOCK_RESET = 0x4200;
    CLOCK_RESET = 0;
}

void watchdog_start(uint32_t milliseconds) {
    uint32_t divider = 0;
    for (; milliseconds > 0xfff; milliseconds >>= 1)
        divider++;
    WATCHDOG_KEY = 0x5555;
    WATCHDOG_DIVIDER = divider;
    WATCHDOG_RELOAD = milliseconds;
    WATCHDOG_KEY = 0xcccc;
}

void rtc_set(uint32_t seconds) {
    if (!(CLOCK_BACKUP & 0x8000)) {
        CLOCK_BACKUP |= 0x8101;
        while (!(CLOCK_BACKUP & READY)) {}
        RTC_DIVIDER = 0x7fff;
    }
    while (!(RTC_CONTROL & READY)) {}
    RTC_CONTROL |= 0x10;
    RTC_COUNT_HIGH = seconds >> 16;
    RTC_COUNT_LOW = seconds & 0xffff;
    RTC_CONTROL &= ~0x10u;
}

uint32_t rtc_now(void) {
    uint32_t high, low;
    do {
        high = RTC_COUNT_HIGH;
        low = RTC_COUNT_LOW;
    } while (high != RTC_COUNT_HIGH);
    return high << 16 | low;
}

void sleep_for(uint32_t seconds) {
    uint32_t alarm = rtc_now() + seconds;
    if (seconds < 4) {
        TIMER_DIVIDER = 7999;
        TIMER_RELOAD = seconds * 1000;
        TIMER_COUNT = 0;
        TIMER_STATUS = 0;
        TIMER_EVENTS |= 1;
        TIMER_CONTROL |= 9;
    } else {
        TIMER_CONTROL &= ~1u;
        RTC_CONTROL |= 0x10;
        RTC_ALARM_HIGH = alarm >> 16;
        RTC_ALARM_LOW = alarm & 0xffff;
        RTC_CONTROL &= ~0x10u;
    }
    WATCHDOG_KEY = 0xaaaa;
    rtc_set(alarm);
}
