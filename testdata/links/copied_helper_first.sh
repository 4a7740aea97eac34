# Start-up code copies a helper and, behind it, its caller to RAM, up to the next function's address. The copy needs its literals.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
#include "quit.h"
#define APART __attribute__((noinline))
extern char ram[];
volatile unsigned input = 3;
APART unsigned helper(unsigned x) { return x * 0x2545f491u; }
APART unsigned caller(unsigned x) { return helper(x) * 0x9e3779b1u + 0x7f4a7c15u; }
APART unsigned following(unsigned x) { return x + 1; }
APART unsigned in_place(unsigned x) { return (x ^ 0x9e3779b1u) * 0x7f4a7c15u; }
void _start(void) {
  unsigned first = (unsigned)helper & ~3u, last = (unsigned)following & ~1u;
  for (unsigned i = 0; i < last - first; i++) ram[i] = ((volatile char *)first)[i];
  unsigned (*copy)(unsigned) = (unsigned (*)(unsigned))(ram + ((unsigned)caller - first));
  quit((copy(input) ^ in_place(input)) >> 8 & 127);
}
X
cat > link.ld <<'X'
PHDRS { all PT_LOAD FLAGS(7); }
SECTIONS { . = 0x10000; .text : { *(.text*) *(.rodata*) } :all
  . = ALIGN(4096); .data : { *(.data*) } . = ALIGN(4096); .ram : { ram = .; LONG(0) . += 4092; } /DISCARD/ : { *(.ARM.exidx*) } }
X
clang-22 $M3 -mcpu=cortex-m0 -c main.c
for linker in ld.lld-22 consthoist-ld; do $linker -T link.ld main.o -o $linker.elf; done
same "exit status" "$(status ld.lld-22.elf)" "$(status consthoist-ld.elf)"
