// Memory-mapped registers, and symbols with constant offsets.
#include "runtime/runtime.h"

#define REGISTER(type, offset) (*(volatile type *)(DEVICE + (offset)))

struct timer {
    u32 control, period;
    u16 compare[4];
    u8 flags;
};

struct {
    u32 events[40];
    u64 total;
    u8 far[5000];
    u16 last;
} state;

static const u32 steps[] = {3, 1, 4, 1, 5, 9, 2, 6};

#ifdef __linux__
_Thread_local
#endif
u32 own[4];

NOINLINE static void configure(u32 value) {
    REGISTER(u32, 0x1018) |= value;
    REGISTER(u32, 0x101c) = value ^ DEVICE;
    REGISTER(u8, 0x1021) = (u8)value;
    REGISTER(u16, 0x17fe) += (u16)value;
    if (value & 4)
        REGISTER(u64, 0x0ff8) = opaque(value) << 20;
    else
        REGISTER(u32, 0x9004) = DEVICE + 0x9004;
}

NOINLINE static void start(u32 which) {
    volatile struct timer *timer = (void *)(address)(which & 1 ? DEVICE + 0x2400 : DEVICE + 0x2440);
    timer->period += 72000;
    timer->compare[which >> 1 & 3] += 7200;
    for (REGISTER(u32, 0x2480) = which & 7; REGISTER(u32, 0x2480); REGISTER(u32, 0x2480) -= 1)
        REGISTER(u32, 0x2484) += steps[REGISTER(u32, 0x2480)];
}

NOINLINE static u32 *record(u32 event) {
    own[1] += event;
    own[3] ^= own[1];
    switch (event % 5) {
    case 0: state.events[2] += event; return &state.events[3];
    case 1: state.total += event; return &state.events[39];
    case 2: state.far[4999] ^= (u8)event; return state.events;
    case 3: state.last += (u16)event; return &own[2];
    default: report(state.events[3]); return &state.events[event % 40];
    }
}

void run(void) {
    for (u32 turn = 0; turn < opaque(40); turn++) {
        u32 value = turn * 2654435761u >> 7;
        configure(value);
        start(value);
        *record(value) += turn;
    }
    for (u32 offset = 0; offset < DEVICE_BYTES; offset += 4)
        if (REGISTER(u32, offset))
            report((u64)offset << 32 | REGISTER(u32, offset));
    for (u32 event = 0; event < 40; event++)
        report(state.events[event]);
    report(state.total + state.far[4999] + state.last + own[2] + own[3]);
}
