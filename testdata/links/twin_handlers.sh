# rustc merges handlers with equal bodies into one with two names, and the script PROVIDEs a default for each. Constants must be hoisted all the same.
. "$(dirname "$0")/common.bash"
cat > handlers.c <<'X'
volatile int ticks;
void DefaultHandler(void) { for (;;); }
void IRQ0(void) { ticks += 3; }
void IRQ1(void) __attribute__((alias("IRQ0")));
X
cat > main.c <<'X'
#include "quit.h"
extern volatile int ticks;
void IRQ0(void), IRQ1(void), IRQ2(void);
__attribute__((used, section(".vectors"))) void (*const volatile vectors[])(void) = {IRQ0, IRQ1, IRQ2};
void _start(void) { registers(); vectors[0](); vectors[1](); quit(ticks); }
X
cat > link.ld <<'X'
PROVIDE(IRQ0 = DefaultHandler); PROVIDE(IRQ1 = DefaultHandler); PROVIDE(IRQ2 = DefaultHandler);
SECTIONS { .text 0x10000 : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } .bss 0x20000000 : { *(.bss*) } /DISCARD/ : { *(.ARM.exidx*) } }
X
clang-22 $M3 -flto -c main.c handlers.c registers.c
link="--lto-newpm-passes=verify --gc-sections -T link.ld main.o handlers.o registers.o"
ld.lld-22 $link -o plain.elf
consthoist-ld $link -o ours.elf
handlers() { llvm-nm-22 "$1" | awk '/IRQ/ { print $2, $3 }' | xargs; }
same "handlers" "$(handlers plain.elf)" "$(handlers ours.elf)"
same "status" "$(status plain.elf)" "$(status ours.elf)"
echo "flash: plain $(flash plain.elf), ours $(flash ours.elf)"
[ "$(flash ours.elf)" -lt "$(flash plain.elf)" ]
