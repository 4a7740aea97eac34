#include "config.h"
#include "logger.h"

enum { LOG_START = 0x0800c000 };

int main(void) {
    clock_start(FAST);
    watchdog_start(20000);
    serial_start(625, EVEN, true);
    rtc_set(1700000000);
    adc_start();
    if (!flash_erase(LOG_START))
        return 1;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        struct record record;
        record_fill(&record);
        if (!flash_write(LOG_START + round * sizeof record, &record.time, sizeof record / 4))
            return 2;
        serial_hex(record.time);
        for (enum sensor sensor = 0; sensor < SENSORS; sensor++)
            serial_hex(record.values[sensor]);
        serial_hex(record.check);
        serial_hex(board_state());
        serial_text("\n");
        clock_start(round & 1 ? SLOW : NORMAL);
        sleep_for(round);
    }
    return 0;
}
