# Start-up code copies one function by its section and one by its address. Each needs its own literals there.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
#include "quit.h"
#define APART __attribute__((noinline))
extern char first[], last[];
APART __attribute__((section(".text.relocated"))) unsigned by_section(unsigned x) { return x * 0x9e3779b1u + 0x7f4a7c15u; }
APART unsigned by_address(unsigned x) { return x * 0x7f4a7c15u + 0x9e3779b1u; }
APART unsigned in_place(unsigned x) { return (x ^ 0x9e3779b1u) * 0x7f4a7c15u; }
volatile unsigned input = 3;
static unsigned elsewhere(unsigned function, unsigned size, unsigned at) {
  volatile char *from = (char *)(function & ~3u), *to = (char *)at;
  for (unsigned i = 0; i < size; i++) to[i] = from[i];
  return ((unsigned (*)(unsigned))(at + (function & 3)))(input);
}
void _start(void) {
  extern char ram[];
  unsigned a = elsewhere((unsigned)by_section, last - first, (unsigned)ram), b = elsewhere((unsigned)by_address, 24, (unsigned)ram + 2048);
  quit((a ^ b ^ in_place(input)) & 127);
}
X
cat > link.ld <<'X'
PHDRS { all PT_LOAD FLAGS(7); }
SECTIONS { . = 0x10000; .text : { first = .; *(.text.relocated) last = .; *(.text.by_address) *(.text*) *(.rodata*) } :all
  . = ALIGN(4096); .data : { *(.data*) } . = ALIGN(4096); .ram : { ram = .; LONG(0) . += 4092; } /DISCARD/ : { *(.ARM.exidx*) } }
X
clang-22 $M3 -mcpu=cortex-m0 -c main.c -Oz
for linker in ld.lld-22 consthoist-ld; do $linker -T link.ld main.o -o $linker.elf; done
same "exit status" "$(status ld.lld-22.elf)" "$(status consthoist-ld.elf)"
