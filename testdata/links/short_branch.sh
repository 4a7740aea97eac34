# Hand-written assembly has a 16-bit `b` to another section (R_ARM_THM_JUMP11). It must reach, and pools must still be shared.
. "$(dirname "$0")/pooled.bash"
cat > more.s <<'X'
.syntax unified; .thumb
.section .text.more, "ax"; .global more; .type more, %function
more: adds r0, #1; b.n rest
.size more, . - more
X
echo 'extern volatile unsigned state, other; unsigned rest(unsigned x) { return x * 0x9e3779b1u + (state ^ other); }' > rest.c
$GCC -DMORE -c pooled.c more.s rest.c
$GCC -T link.ld more.o pooled.o rest.o -o plain.elf
consthoist cc $GCC -T link.ld more.o pooled.o rest.o -o ours.elf
smaller "a short branch" plain.elf ours.elf
