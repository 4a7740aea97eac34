// clang-22 --target=arm-none-eabi -mcpu=cortex-m0plus -Os
// These lie in one section, so a linker keeps all or none, and one base can serve them at no cost in RAM.
// shrinks
static unsigned ticks, wraps, next, pending;
void tick(void) { if (++ticks == 0) wraps++; if (ticks >= next) pending++; }
unsigned sum(unsigned n) { next = n; return ticks + wraps + pending; }
