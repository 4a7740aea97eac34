# One named label in one function's inline assembly, between a load and its word, must not cancel the saving of all others.
. "$(dirname "$0")/pooled.bash"
cat > more.c <<'X'
extern volatile unsigned state;
unsigned more(unsigned x) {
  x = x * 0x9e3779b1u + state;
  __asm__ volatile("movs r3, #3\n again: adds %0, #5\n subs r3, #1\n bne again" : "+l"(x) : : "r3", "cc");
  return x;
}
X
$GCC -DMORE -c pooled.c more.c
$GCC -T link.ld pooled.o more.o -o plain.elf
consthoist cc $GCC -T link.ld pooled.o more.o -o ours.elf
smaller "a label" plain.elf ours.elf
