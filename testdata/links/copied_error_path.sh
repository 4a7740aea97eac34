# A function is copied to RAM by its address. Its only call is on an error path that never runs, and the copy needs its literals.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
#include "quit.h"
#define APART __attribute__((noinline))
extern char ram[];
volatile unsigned input = 3, errors;
APART void complain(void) { errors++; }
APART unsigned copied(unsigned x) { if (x == 0) complain(); return x * 0x9e3779b1u + 0x7f4a7c15u; }
APART unsigned following(unsigned x) { return x + 1; }
APART unsigned in_place(unsigned x) { return (x ^ 0x9e3779b1u) * 0x7f4a7c15u; }
void _start(void) {
  unsigned first = (unsigned)copied & ~3u, last = (unsigned)following & ~1u;
  for (unsigned i = 0; i < last - first; i++) ram[i] = ((volatile char *)first)[i];
  unsigned (*copy)(unsigned) = (unsigned (*)(unsigned))(ram + ((unsigned)copied - first));
  quit((copy(input) ^ in_place(input)) >> 8 & 127);
}
X
cat > link.ld <<'X'
PHDRS { all PT_LOAD FLAGS(7); }
SECTIONS { . = 0x10000; .text : { *(.text*) *(.rodata*) } :all
  . = ALIGN(4096); .data : { *(.data*) *(.bss*) } . = ALIGN(4096); .ram : { ram = .; LONG(0) . += 4092; } /DISCARD/ : { *(.ARM.exidx*) } }
X
clang-22 $M3 -mcpu=cortex-m0 -c main.c
for linker in ld.lld-22 consthoist-ld; do $linker -T link.ld main.o -o $linker.elf; done
same "exit status" "$(status ld.lld-22.elf)" "$(status consthoist-ld.elf)"
