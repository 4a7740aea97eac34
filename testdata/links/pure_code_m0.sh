# One object for Cortex-M0 has -mpure-code, and builds addresses a byte at a time. The others must share pools, and put no data into its code.
. "$(dirname "$0")/pooled.bash"
GCC=${GCC/cortex-m3/cortex-m0}
cat > more.c <<'X'
extern const unsigned table[];
unsigned rest(unsigned);
unsigned more(unsigned x) { return rest(x * 0x9e3779b1u + table[x & 3]) + 1; }
X
cat > rest.c <<'X'
extern volatile unsigned state, other;
const unsigned table[] = {3, 5, 7, 11};
unsigned rest(unsigned x) { return x * 0x9e3779b1u + (state ^ other); }
X
$GCC -DMORE -c pooled.c rest.c
$GCC -mpure-code -c more.c
$GCC -T link.ld pooled.o more.o rest.o -lgcc -o plain.elf
consthoist cc $GCC -T link.ld pooled.o more.o rest.o -lgcc -o ours.elf
words() { llvm-objdump-22 -d "$1" | sed -n '/<more>:/,/<rest>:/p' | grep -c '\.word' || true; }
same "words in the pure code" "$(words plain.elf)" "$(words ours.elf)"
smaller "pure code" plain.elf ours.elf
