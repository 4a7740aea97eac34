# The script puts .rodata into RAM. A table of floats must not make the image need more RAM than the plain build.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
volatile float x = 1;
__attribute__((noinline)) float curve(float x) { return ((((((x * 1.1f + 2.3f) * x + 3.7f) * x + 4.9f) * x + 5.3f) * x + 6.1f) * x + 7.7f) * x + 8.3f; }
void _start(void) { for (;;) x = curve(x); }
X
cat > link.ld <<'X'
MEMORY { FLASH (rx) : ORIGIN = 0x10000, LENGTH = 64K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4K }
SECTIONS { .text : { *(.text*) } > FLASH
  .data : { *(.data* .sdata*) *(.rodata* .srodata*) } > RAM AT> FLASH  .bss : { *(.bss* .sbss*) } > RAM }
X
flags="--target=riscv32-none-elf -march=rv32imafc -mabi=ilp32f -Os -ffreestanding -ffunction-sections -fdata-sections"
clang-22 $flags -c main.c -o plain.o && consthoist cc clang-22 $flags -c main.c -o ours.o
ld.lld-22 -T link.ld plain.o -o plain.elf && consthoist-ld -T link.ld ours.o -o ours.elf
ram() { llvm-size-22 -A "$1" | awk '$3 >= 536870912 { sum += $2 } END { print sum }'; }
no_larger "RAM" "$(ram plain.elf)" "$(ram ours.elf)"
