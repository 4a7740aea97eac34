# A function ends in a call that never returns. The return address must stay within it, or a backtrace names the next function.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
#define APART __attribute__((noinline))
volatile unsigned state = 1;
APART _Noreturn void panic(unsigned code) { for (;;) state = code; }
APART void guilty(unsigned x) { panic(x * 0x9e3779b1u + 0x7f4a7c15u); }
APART unsigned innocent(unsigned x) { return (x ^ 0x9e3779b1u) * 0x7f4a7c15u; }
void _start(void) { guilty(innocent(state)); }
X
clang-22 $M3 -mcpu=cortex-m0 -g -c main.c
for linker in ld.lld-22 consthoist-ld; do $linker main.o -o $linker.elf; done
caller() {
  call=$(llvm-objdump-22 -d "$1" | awk '/\tbl\t.*<panic>/ { print "0x" $1 }' | tr -d :)
  arm-none-eabi-addr2line -fe "$1" "$(printf %x $((call + 4)))" | head -1
}
same "the function at panic's return address" "$(caller ld.lld-22.elf)" "$(caller consthoist-ld.elf)"
