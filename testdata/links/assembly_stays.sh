# Assembly keeps its instructions, in a file of its own or inline, since it may count cycles or bytes.
. "$(dirname "$0")/idioms.bash"
cat > by_hand.S <<'X2'
    .syntax unified
    .thumb
    .macro function name
    .section .text.\name, "ax", %progbits
    .globl \name
    .type \name, %function
\name:
    ldr r3, =0x60020404
    str r0, [r3]
    ldr r3, =0x60020408
    str r0, [r3]
    movw r3, #0x040c
    movt r3, #0x6002
    str r0, [r3]
    movs r3, #0
    bx lr
    .endm

    function pool_after_size
    .size pool_after_size, . - pool_after_size
    function pool_within_size
    .ltorg
    .size pool_within_size, . - pool_within_size
X2
cat > inline.c <<'X2'
#include "runtime.h"
#define REGISTER(offset) (*(volatile u32 *)(DEVICE + (offset)))
#define BY_LOADS "ldr r3, =0x60020414\n str r0, [r3]\n ldr r3, =0x60020418\n str r0, [r3]\n movs r3, #0\n"
#define BY_MOVES "movw r3, #0x041c\n movt r3, #0x6002\n str r0, [r3]\n movs r3, #0\n"
void pool_after_size(u32), pool_within_size(u32);
__attribute__((naked)) NOINLINE void naked(u32 x) { __asm__(BY_LOADS "bx lr\n .ltorg"); }
NOINLINE void by_loads(u32 x) { __asm__ volatile("mov r0, %0\n" BY_LOADS :: "r"(x) : "r0", "r3", "cc", "memory"); }
NOINLINE void by_moves(u32 x) { __asm__ volatile("mov r0, %0\n" BY_MOVES :: "r"(x) : "r0", "r3", "cc", "memory"); }
// It jumps over as many stores as it is told, by counting their bytes.
NOINLINE void by_bytes(u32 skip) {
  __asm__ volatile("adr r3, 1f\n add r3, r3, %0, lsl #2\n adds r3, #1\n bx r3\n .p2align 2\n"
    "1: ldr.n r3, 2f\n str %0, [r3]\n ldr.n r3, 3f\n str %0, [r3]\n b 4f\n"
    ".p2align 2\n 2: .word 0x60020420\n 3: .word 0x60020424\n 4: movs r3, #0" :: "l"(skip) : "r3", "cc", "memory");
}
#define COMPILED(n) NOINLINE void compiled_##n(u32 x) { REGISTER(0x400) += x * 0x9e3779b1 + n; }
COMPILED(1) COMPILED(2) COMPILED(3) COMPILED(4)
void run(void) {
  pool_after_size(1); pool_within_size(2); naked(3); by_loads(4); by_moves(5); by_bytes(opaque(1));
  compiled_1(1); compiled_2(2); compiled_3(3); compiled_4(4);
  for (u32 it = 0x400; it < 0x430; it += 4) report(REGISTER(it));
}
X2
# Up to the return, and without the distances of loads and branches.
instructions() { code_of "$1" "$2" | sed '/bx\slr/q' | awk -F '\t' '$2 ~ /^[a-z]/ && $2 != "nop" { sub(/\[pc.*|0x.* <.*|@.*/, "", $3); print $2, $3 }' | xargs; }
for compiler in "$(gcc_for m3)" "$(clang_for m3)"; do
  consthoist cc $compiler -Os -g $SECTIONS -w -c inline.c by_hand.S runtime.c
  compare $compiler inline.o by_hand.o runtime.o; shrinks
  for it in pool_after_size pool_within_size naked by_loads by_moves by_bytes; do
    same $it "$(instructions $it plain.elf)" "$(instructions $it ours.elf)"
  done
done
