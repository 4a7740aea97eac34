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
loads() { code_of start "$1" | grep -c ldr; }
for debug in -g0 -g; do
  $(gcc_for m0) -Os $debug -c timer.c
  $(gcc_for m0) -Os -g -c runtime.c
  compare $(gcc_for m0) timer.o runtime.o; shrinks
  echo "loads in start: plain $(loads plain.elf), ours $(loads ours.elf)"
  [ "$(loads ours.elf)" -le 2 ] && [ "$(loads plain.elf)" = 4 ] || exit 1
done
code_of watched ours.elf | grep 'str.*r0, \[r3\]'
