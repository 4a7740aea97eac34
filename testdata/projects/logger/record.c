#include "logger.h"

/* From converter counts to millikelvins, pascals and microvolts. */
static uint32_t calibrate(enum sensor sensor, uint32_t counts) {
    switch (sensor) {
    case TEMPERATURE:
        return counts < 2048 ? 233150 + counts * 29 : 231102 + counts * 30;
    case PRESSURE:
        return 30000 + counts * 20;
    default:
        return counts * 1611;
    }
}

static uint32_t crc(uint32_t state, uint32_t word) {
    state ^= word;
    for (int bit = 0; bit < 32; bit++)
        state = state & 1 ? state >> 1 ^ 0xedb88320 : state >> 1;
    return state;
}

void record_fill(struct record *record) {
    record->time = rtc_now();
    record->check = crc(~0u, record->time);
    for (enum sensor sensor = 0; sensor < SENSORS; sensor++) {
        record->values[sensor] = calibrate(sensor, adc_read(sensor));
        record->check = crc(record->check, record->values[sensor]);
    }
}
