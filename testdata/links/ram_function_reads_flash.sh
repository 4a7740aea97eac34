# The script puts a function into RAM, to run while flash is erased. It reads nothing from flash in the plain build, and must not in ours.
. "$(dirname "$0")/common.bash"
cat > curve.c <<'X'
float curve(float x) { return ((((((x * 1.1f + 2.3f) * x + 3.7f) * x + 4.9f) * x + 5.3f) * x + 6.1f) * x + 7.7f) * x + 8.3f; }
X
cat > main.c <<'X'
extern char first[], last[];
float curve(float);
void _start(void) {
  for (volatile char *p = first; p != last; p++) *p = 0xff;
  register int a0 __asm__("a0") = (int)curve(1) & 127;
  __asm__ volatile("li a7, 93\n ecall" : : "r"(a0));
}
X
cat > link.ld <<'X'
MEMORY { FLASH (rx) : ORIGIN = 0x10000, LENGTH = 64K  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 64K }
PHDRS { code PT_LOAD FLAGS(5); constants PT_LOAD FLAGS(6); ram PT_LOAD FLAGS(7); }
SECTIONS { .ramfunc : { *(.text.curve) } > RAM AT> FLASH :ram
  .text : ALIGN(4096) { *(.text*) } > FLASH :code
  .rodata : ALIGN(4096) { first = .; LONG(0) *(.rodata* .srodata*) last = .; } > FLASH :constants }
X
flags="--target=riscv32-none-elf -march=rv32imafc -mabi=ilp32f -Os -ffreestanding -ffunction-sections -fdata-sections"
clang-22 $flags -c main.c && clang-22 $flags -c curve.c -o plain.o && consthoist cc clang-22 $flags -c curve.c -o ours.o
ld.lld-22 -T link.ld main.o plain.o -o plain.elf && consthoist-ld -T link.ld main.o ours.o -o ours.elf
result() { qemu-riscv32 "$1" && echo 0 || echo $?; }
same "result with the constants in flash erased" "$(result plain.elf)" "$(result ours.elf)"
