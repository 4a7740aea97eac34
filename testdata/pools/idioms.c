// What compilers put among their instructions, and the constants that lie around it: jump tables of
// each width, doubles, pools within long functions, and registers that outlive a call.
#include <setjmp.h>

#include "../programs/runtime/runtime.h"

#define REGISTER(offset) (*(volatile u32 *)(DEVICE + (offset)))
#define HALF(offset) (*(volatile u16 *)(DEVICE + (offset)))
#define BYTE(offset) (*(volatile signed char *)(DEVICE + (offset)))
#define TIMES_4(F, n) F(n) F(n + 1) F(n + 2) F(n + 3)
#define TIMES_16(F, n) TIMES_4(F, n) TIMES_4(F, n + 4) TIMES_4(F, n + 8) TIMES_4(F, n + 12)

volatile u32 ticks = 1, errors = 2, level = 3;
volatile u16 samples = 4;
volatile u8 state = 5;

// A call keeps a compiler from turning the switch into a table of values.
#define SHORT_CASE(n) case n: REGISTER(0x400 + 4 * (n)) += opaque(n); break;
NOINLINE void short_switch(u32 x) {
    switch (x) { TIMES_4(SHORT_CASE, 0) SHORT_CASE(4) case 5: ticks++; }
    level += REGISTER(0x404);
}

#define LONG_CASE(n) case n: REGISTER(0x800 + 4 * (n)) = ticks * 0x9e3779b1 + (n); HALF(0x900) += opaque(level + (n)); \
    if ((n) & 1) errors ^= 0x12345 + (n); else BYTE(0x905) = samples++; break;
NOINLINE void long_switch(u32 x) {
    switch (x) { TIMES_16(LONG_CASE, 0) TIMES_16(LONG_CASE, 16) }
    state += BYTE(0x905);
}

// In a loop, some cases lie before the table.
NOINLINE u32 interpret(u32 program) {
    for (u32 sum = 0;; program >>= 3) {
        switch (program & 7) {
        case 0: return sum + REGISTER(0x1000);
        case 1: continue;
        case 2: sum += REGISTER(0x1004)++; break;
        case 3: sum *= 0x9e3779b1; break;
        case 4: REGISTER(0x1008) = sum; break;
        case 5: sum ^= errors; break;
        case 6: level += REGISTER(0x1008); break;
        default: sum -= ticks;
        }
    }
}

// Two labels find different addresses in `target`, and only the table leads to them.
NOINLINE u32 thread(u32 program) {
    static const void *const labels[] = {&&stop, &&left, &&right, &&store};
    u32 sum = REGISTER(0x1100);
    volatile u32 *target = &REGISTER(0x1104);
#define NEXT goto *labels[(program >>= 2) & 3]
    NEXT;
left: sum += REGISTER(0x1108)++; target = &REGISTER(0x110c); NEXT;
right: sum ^= REGISTER(0x1110)--; target = &REGISTER(0x1114); NEXT;
store: *target += sum * 0x9e3779b1; NEXT;
stop: return sum + ticks;
}

// The table holds distances between labels, for which an assembler leaves no relocations.
NOINLINE u32 thread_by_offsets(u32 program) {
    static const int offsets[] = {&&stop - &&stop, &&left - &&stop, &&right - &&stop, &&store - &&stop};
    u32 sum = REGISTER(0x1200);
#define NEXT_OFFSET goto *(&&stop + offsets[(program >>= 2) & 3])
    NEXT_OFFSET;
stop: REGISTER(0x1214) = sum; REGISTER(0x1218) = level; return sum + ticks;
left: sum += REGISTER(0x1204)++; REGISTER(0x1208) = sum; NEXT_OFFSET;
right: sum ^= REGISTER(0x120c)--; errors += sum; NEXT_OFFSET;
store: REGISTER(0x1210) += sum * 0x9e3779b1; NEXT_OFFSET;
}

NOINLINE double curve(double x) { return (x * 1.2345678901 + 3.14159265358979) * ticks + level; }
NOINLINE float slope(float x) { return x > 100.5f ? x * 1.2345f + level : x * 6.789f - 100.5f; }
NOINLINE u64 mix(u64 x) { return (x ^ 0x2545f4914f6cdd1d) * 0x9e3779b185ebca6b + errors; }

// Too long for one pool.
#define STEP(n) REGISTER(0x2000 + 0x48 * (n)) += x * (0x85ebca6b + 2 * (n)); \
    if (x >> ((n) & 7) & 1) x += HALF(0x2002 + 0x48 * (n)) + ticks; else level ^= 0x10000 * (n) + 0x1234;
NOINLINE u32 long_function(u32 x) {
    TIMES_16(STEP, 0) TIMES_16(STEP, 16)
    return x;
}

// A debugger must still find the right address in `port`.
NOINLINE void configure(u32 x) {
    REGISTER(0x4000) = x;
    volatile u32 *port = &REGISTER(0x4010);
    port[0] = x;
    port[1] = x + 1;
    REGISTER(0x4020) += x;
}

// GCC knows which registers `leaf` spares, and keeps addresses in them across the calls.
static NOINLINE u32 leaf(u32 x) { return x + 0x1234567; }
NOINLINE u32 around_calls(u32 x) {
    REGISTER(0x4104) = leaf(REGISTER(0x4104) + x);
    REGISTER(0x4108) = leaf(REGISTER(0x4108) + errors);
    return leaf(REGISTER(0x410c) += errors);
}

// At -Oz, LLVM outlines what these have in common, and hands it addresses in registers.
#define CHANNEL(n) NOINLINE void channel_##n(u32 x) { \
    volatile u32 *it = &REGISTER(0x4200 + 0x10 * n); \
    it[0] = x; it[1] |= x << 3; it[2] ^= it[0]; it[3] += it[1] >> 2; ticks += n; level ^= it[2]; }
CHANNEL(1) CHANNEL(2) CHANNEL(3) CHANNEL(4)

static jmp_buf landing;
NOINLINE void fail(u32 x) {
    REGISTER(0x4400) += x;
    if (x & 1) longjmp(landing, 1);
}
NOINLINE u32 guarded(u32 x) {
    REGISTER(0x4404) = x;
    if (setjmp(landing)) return REGISTER(0x4408) += REGISTER(0x4400);
    REGISTER(0x440c) += 1;
    fail(x);
    return REGISTER(0x4410) += errors;
}

void run(void) {
    for (u32 turn = 0; turn < opaque(18); turn++) {
        u32 x = (turn + 1) * 0x9e3779b1;
        short_switch(turn % 7);
        long_switch(turn * 7 % 33);
        configure(x);
        channel_1(x), channel_2(x), channel_3(x), channel_4(x);
        report(interpret(x));
        report(thread(x));
        report(thread_by_offsets(x));
        report(curve(turn) + slope(turn * 10));
        report(mix(long_function(x)));
        report(around_calls(x));
        report(guarded(turn));
    }
    for (u32 offset = 0; offset < 0x4500; offset += 4)
        if (REGISTER(offset)) report((u64)offset << 32 | REGISTER(offset));
    report(ticks + errors + level + samples + state);
}
