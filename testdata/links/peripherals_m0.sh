# For Cortex-M0, GCC loads the address of each register. One base serves them all, unless a debugger shows it as a variable.
. "$(dirname "$0")/idioms.bash"
cat > timer.c <<'X2'
#include "runtime.h"
#define REGISTER(offset) (*(volatile u32 *)(DEVICE + (offset)))
NOINLINE void start(u32 x) { REGISTER(0x404) = x; REGISTER(0x408) = x; REGISTER(0x410) = x; REGISTER(0x41c) = x; }
NOINLINE void stop(u32 x) { REGISTER(0x40c) = x; REGISTER(0x414) = x; }
NOINLINE void watched(u32 x) { register volatile u32 *port __asm__("r3") = &REGISTER(0x418); __asm__("" : "+r"(port)); *port = x; }
void run(void) { start(1); stop(2); watched(3); for (u32 it = 0x400; it < 0x420; it += 4) report(REGISTER(it)); }
X2
words() { code_of start,stop,watched "$1" | grep -o '\.word.*' | sort; }
for debug in -g0 -g; do
  $(gcc_for m0) -Os $debug -c timer.c
  $(gcc_for m0) -Os -g -c runtime.c
  compare $(gcc_for m0) timer.o runtime.o; shrinks
  same "loads in start" 1 "$(code_of start ours.elf | grep -c 'ldr')"
done
code_of watched ours.elf | grep 'str.*r0, \[r3\]'
