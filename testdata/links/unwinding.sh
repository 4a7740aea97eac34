# Exceptions pass through functions that have lost instructions, and reach handlers that use the restored registers.
. "$(dirname "$0")/idioms.bash"
cat > layers.cpp <<'X2'
#include "runtime.h"
#define REGISTER(offset) (*(volatile u32 *)(DEVICE + (offset)))
#define TOUCH(n) REGISTER(0x404 + 0x10 * n) += x; REGISTER(0x408 + 0x10 * n) += x; REGISTER(0x40c + 0x10 * n) ^= x * 0x9e3779b1;
struct Guard { u32 x; ~Guard() { TOUCH(0) } };
NOINLINE u32 layer0(u32 x) { TOUCH(1) if (x % 3) throw x; return x; }
extern "C" NOINLINE u32 layer1(u32 x) { TOUCH(2) x += layer0(x); TOUCH(2) return x; }
NOINLINE u32 cleans(u32 x) { Guard guard{x}; TOUCH(3) return layer1(x) + REGISTER(0x434); }
NOINLINE u32 layer2(u32 x) { TOUCH(4) x += cleans(x); TOUCH(4) return x; }
[[noreturn]] NOINLINE void layer3(u32 x) { TOUCH(5) throw layer2(x) + 0x9e3779b1; }
void run() {
  for (u32 x = 0; x < 6; x++) {
    TOUCH(6)
    try { layer3(x); } catch (u32 thrown) { TOUCH(6) report(thrown); }
  }
  for (u32 it = 0x400; it < 0x480; it += 4) report(REGISTER(it));
}
X2
length() { code_of layer1 "$1" | grep -vc '\.word\|nop\|r8, r8'; }
for build in "$(gcc_for m0)" "$(gcc_for m0) $SECTIONS" "$(clang_for m3)" "$(clang_for m3) $SECTIONS"; do
  $build -Os -w -c layers.cpp "$testdata/programs/runtime/newlib.c"
  compare $build layers.o newlib.o -Wl,--target2=rel,--start-group -lstdc++ -lc -lnosys -lgcc -Wl,--end-group; shrinks
  echo "instructions in layer1: plain $(length plain.elf), ours $(length ours.elf)"
  [ "$(length ours.elf)" -lt "$(length plain.elf)" ]
done
