# Clang gives every object an empty `.text` that is aligned to a word, and without --gc-sections the linker pads for it.
# The first attempt must foresee the layout, also around an object that we have no other reason to change.
. "$(dirname "$0")/common.bash"
echo 'unsigned before(unsigned x) { return x * 0x9e3779b1u; }' > first.c
echo 'void idle(void) {}' > second.c
cat > third.c <<'X'
#include "quit.h"
unsigned before(unsigned);
__attribute__((noinline)) unsigned after(unsigned x) { return (x + 1) ^ 0x9e3779b1u; }
void _start(void) { quit(after(before(3)) & 63); }
X
clang-22 $M3 -mcpu=cortex-m0 -Oz -c first.c second.c third.c
ld.lld-22 first.o second.o third.o -o plain.elf
consthoist cc --log log ld.lld-22 first.o second.o third.o -o ours.elf
same "exit status" "$(status plain.elf)" "$(status ours.elf)"
same "retries" 0 "$(grep -c retried log)"
[ "$(flash ours.elf)" -lt "$(flash plain.elf)" ]
