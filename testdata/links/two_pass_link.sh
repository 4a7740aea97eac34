# A first link finds the handlers' addresses, and a second has them as numbers in a generated table. Only data differs, so no code may move.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
#include "quit.h"
extern void (*const table[3])(void);
volatile unsigned state = 1;
void on_timer(void) { state = state * 0x9e3779b1u + 0x7f4a7c15u; }
void on_uart(void) { state = (state ^ 0x9e3779b1u) * 0x7f4a7c15u; }
void on_spi(void) { state = (state + 0x9e3779b1u) ^ 0x7f4a7c15u; }
void _start(void) { for (int i = 0; i < 3; i++) table[i](); quit(state >> 8 & 127); }
X
echo 'void on_timer(void), on_uart(void), on_spi(void); void (*const table[3])(void) = {on_timer, on_uart, on_spi};' > named.c
cat > link.ld <<'X'
SECTIONS { . = 0x10000; .text : { *(.text*) } . = ALIGN(4096); .rodata : { *(.rodata*) } . = ALIGN(4096);
  .data : { *(.data*) } /DISCARD/ : { *(.ARM.exidx*) } }
X
cc="clang-22 $M3 -mcpu=cortex-m0"
$cc -c main.c named.c
functions() { llvm-nm-22 -n "$1" | grep ' T '; }
for linker in ld.lld-22 consthoist-ld; do
  $linker -T link.ld main.o named.o -o $linker.first.elf
  echo "const unsigned table[3] = { $(functions $linker.first.elf | awk '/ on_/ { print "0x" $1 " | 1," }') };" > numbers.c
  $cc -c numbers.c && $linker -T link.ld main.o numbers.o -o $linker.second.elf
done
moved() { functions $1.second.elf | grep -vxFf <(functions $1.first.elf) | awk '{ print $3 }' | xargs; }
same "functions that the second link moved" "$(moved ld.lld-22)" "$(moved consthoist-ld)"
same "exit status" "$(status ld.lld-22.second.elf)" "$(status consthoist-ld.second.elf)"
