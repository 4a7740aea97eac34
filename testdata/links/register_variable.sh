# A global register variable passes through calls by pointer, which the procedure call standard does not foresee.
. "$(dirname "$0")/idioms.bash"
cat > machine.c <<'X'
#include "runtime.h"
#define CELL(offset) (*(volatile u32 *)(DEVICE + (offset)))
register volatile u32 *top __asm__("r6");
NOINLINE static void push(void) { *top++ = 7; }
void (*volatile word)(void) = push;
// The callee changes the register, so it is no base for what follows.
NOINLINE void changed(void) { top = &CELL(0x404); word(); CELL(0x410) = 1; CELL(0x2404) = 1; }
// The callee reads the register, so it must keep its value.
NOINLINE void read(void) { CELL(0x420) = 2; top = &CELL(0x424); top[1] = 3; word(); top = 0; }
void run(void) { changed(); read(); for (u32 it = 0x400; it < 0x430; it += 4) report(CELL(it)); }
X
$(gcc_for m0) -Os -g -ffixed-r6 -c runtime.c
$(gcc_for m0) -Os -c machine.c
compare $(gcc_for m0) machine.o runtime.o
