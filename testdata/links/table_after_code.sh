# On Cortex-M0, an unnamed table of function pointers follows the last function. Pools must be shared all the same.
. "$(dirname "$0")/common.bash"
cat > count.c <<'X'
static volatile int count;
__attribute__((noinline)) static int step(void) { return ++count; }
__attribute__((noinline)) static int skip(void) { return count += 2; }
__attribute__((noinline)) static int twice(void) { return count *= 2; }
int next(void) { return step() + skip() + twice(); }
X
printf '#include "quit.h"\nint next(void);\nvoid _start(void) { registers(); quit(next()); }\n' > main.c
echo 'SECTIONS { .text 0x10000 : { *(.text*) *(.rodata*) } .bss 0x20000000 : { *(.bss*) } /DISCARD/ : { *(.ARM.exidx*) } }' > link.ld
clang-22 $M3 --target=thumbv6m-none-eabi -mcpu=cortex-m0 -c main.c count.c registers.c
for linker in ld.lld-22 consthoist-ld; do $linker -T link.ld --gc-sections main.o count.o registers.o -o $linker.elf; done
same "exit status" "$(status ld.lld-22.elf)" "$(status consthoist-ld.elf)"
echo "flash: plain $(flash ld.lld-22.elf), ours $(flash consthoist-ld.elf)"
[ "$(flash consthoist-ld.elf)" -lt "$(flash ld.lld-22.elf)" ]
