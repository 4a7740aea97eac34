// clang-22 --target=arm-none-eabi -mcpu=cortex-m4 -Os -ffunction-sections -fdata-sections
// Each variable costs movw and movt, where a literal pool is shorter.
// shrinks
// lacks: movt
static unsigned ticks, wraps, next, pending, state, faults;
void tick(void) { if (++ticks == 0) wraps++; if (ticks >= next) { pending++; state = 2; } else faults++; }
unsigned sum(void) { return ticks + wraps + next + pending + state + faults; }
void arm(unsigned n) { next = n; state = 1; pending = 0; }
