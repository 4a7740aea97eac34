# The return address of each call lies in the function that it did, also where the call is the last instruction.
. "$(dirname "$0")/forms.bash"
cat > more.c <<'X'
extern volatile unsigned state, other;
__attribute__((noinline)) _Noreturn void panic(unsigned code) { for (;;) state = code; }
__attribute__((noreturn)) void (*volatile handler)(unsigned);
#define GUILTY(name, padding, callee) void name(unsigned x) { __asm__ volatile(padding); callee(x * 0x9e3779b1u + state); __builtin_unreachable(); }
GUILTY(direct_even, "", panic) GUILTY(direct_odd, "nop", panic) GUILTY(indirect_even, "", handler) GUILTY(indirect_odd, "nop", handler)
unsigned more(unsigned x) { return x * 0x9e3779b1u + state; }
void __aeabi_unwind_cpp_pr0(void) {} void __aeabi_unwind_cpp_pr1(void) {}
X
callers() {
  llvm-objdump-22 -d --no-show-raw-insn "$1" | awk '$2 == "bl" { print $1, 4 } $2 == "blx" { print $1, 2 }' | tr -d : |
    while read -r call length; do printf '%x\n' $((0x$call + length)); done > addresses
  arm-none-eabi-addr2line -fe "$1" < addresses | sed -n 'p;n'
  llvm-symbolizer-22 --obj "$1" $(sed 's/^/0x/' addresses) | sed -n 'p;n;n'
}
returns() {
  sed -i '/DISCARD/d; s/^  \.data/  .ARM.exidx : ALIGN(4096) { *(.ARM.exidx*) } > FLASH\n&/' link.ld
  $CC -DMORE -c pooled.c more.c "$@"
  shrinks pooled.o more.o
  callers plain.elf > plain.callers; callers ours.elf > ours.callers
  grep -q indirect_odd plain.callers
  diff plain.callers ours.callers
}
form "$TOOLCHAINS" returns -g
form "$TOOLCHAINS" returns -funwind-tables
form "$TOOLCHAINS" returns -g -mlong-calls
