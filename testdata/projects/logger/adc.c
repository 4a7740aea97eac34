#include "logger.h"

void adc_start(void) {
    PIN_MODE_LOW &= ~0xfffu;
    ADC_CONTROL = 1;
    ADC_TIME_HIGH = 0x00fc0000;
    ADC_TIME_LOW = 0x000001ed;
    ADC_CONTROL |= 8;
    while (ADC_STATUS & BUSY) {}
    ADC_CONTROL |= 4;
    while (ADC_STATUS & BUSY) {}
    ADC_CONTROL |= 0x9e0000;
}

uint32_t adc_read(enum sensor sensor) {
    switch (sensor) {
    case TEMPERATURE:
        ADC_CHANNEL = 16;
        ADC_LIMIT_LOW = 600;
        ADC_LIMIT_HIGH = 3400;
        break;
    case PRESSURE:
        PIN_SET = 1u << 5;
        ADC_CHANNEL = 1;
        ADC_LIMIT_HIGH = 3900;
        break;
    default:
        PIN_SET = 1u << 6;
        ADC_CHANNEL = 2;
        ADC_LIMIT_LOW = 2100;
    }
    uint32_t sum = 0;
    for (int sample = 0; sample < 16; sample++) {
        ADC_STATUS &= ~READY;
        ADC_CONTROL |= 1u << 22;
        board_convert();
        while (!(ADC_STATUS & READY)) {}
        sum += ADC_DATA;
    }
    PIN_CLEAR = 3u << 5;
    return sum >> 4;
}
