#pragma once
#include <stdbool.h>

#include "chip.h"

enum speed { SLOW, NORMAL, FAST };
enum parity { NO_PARITY, EVEN, ODD };
enum sensor { TEMPERATURE, PRESSURE, BATTERY, SENSORS };

struct record {
    uint32_t time;
    uint32_t values[SENSORS];
    uint32_t check;
};

void board_transmit(void);
void board_convert(void);
uint32_t board_state(void);

void clock_start(enum speed speed);
void watchdog_start(uint32_t milliseconds);
void rtc_set(uint32_t seconds);
uint32_t rtc_now(void);
void sleep_for(uint32_t seconds);

void serial_start(uint32_t divider, enum parity parity, bool flow_control);
void serial_text(const char *text);
void serial_hex(uint32_t value);

void adc_start(void);
uint32_t adc_read(enum sensor sensor);

bool flash_erase(uint32_t address);
bool flash_write(uint32_t address, const uint32_t *words, uint32_t count);

void record_fill(struct record *record);
int main(void);
