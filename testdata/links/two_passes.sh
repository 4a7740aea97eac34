# A second link differs from the first in data alone, and so has all code where the first had it.
. "$(dirname "$0")/forms.bash"
cat > more.c <<'X'
extern volatile unsigned state, other;
extern const unsigned table[];
void on_timer(void) { state = state * 0x9e3779b1u + 0x7f4a7c15u; }
void on_uart(void) { state = (state ^ 0x9e3779b1u) * 0x7f4a7c15u; }
__attribute__((section(".intList"), used)) static void (*const list[])(void) = {on_timer, on_uart};
unsigned more(unsigned x) { return x * 0x9e3779b1u + table[0] + other; }
X
code() { llvm-nm-22 -nS "$1" | grep -E ' (step.|on_.*|more|_start)$'; }
# twice FIRST SECOND ARGUMENT...: the two links have these tables, and only the first keeps the list of handlers.
twice() {
  echo "void step1(void), step4(void), on_uart(void); $1" > first.c; echo "$2" > second.c
  $CC -DMORE -c pooled.c more.c "${@:3}"; $CC -c first.c second.c
  sed 's/^  \.bss.*/& .intList 0xffff0000 (INFO) : { KEEP(*(.intList)) }/' link.ld > first.ld
  sed -i 's/\*(\.ARM\.exidx\*)/KEEP(*(.intList)) &/' link.ld
  consthoist cc $CC -T first.ld pooled.o more.o first.o "$LIBGCC" "${@:3}" -o first.elf
  shrinks pooled.o more.o second.o "${@:3}"
  diff <(code first.elf) <(code ours.elf)
}
named='void *const table[] = {0, step1, step4, on_uart};'
once twice "$named" 'const unsigned table[] = {0, 0x10001, 0x10041, 0x10081};'
once twice "$named" 'const unsigned table[300] = {0, 0x9e3779b1u};'
once twice 'const unsigned table[1];' 'const unsigned table[300] = {0, 1};' -g
form "gcc-gnu-m0 clang-lld-m0" twice 'const unsigned table[1];' 'const unsigned table[300] = {0, 1};' -flto
