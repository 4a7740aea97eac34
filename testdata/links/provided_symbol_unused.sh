# The script PROVIDEs a symbol that only code which LTO deletes refers to. Constants must be hoisted all the same.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
extern char heap_start[];
void *allocate(void) { return heap_start; }
void registers(void);
void _start(void) { registers(); __asm__ volatile("li a0, 7\n li a7, 93\n ecall"); }
X
cat > link.ld <<'X'
SECTIONS { .text 0x10000 : { *(.text*) *(.rodata*) } .bss 0x20000000 : { *(.sbss* .bss*) PROVIDE(heap_start = .); } /DISCARD/ : { *(.eh_frame) } }
X
flags="--target=riscv32-none-elf -march=rv32imac -Os -ffreestanding -ffunction-sections -flto"
clang-22 $flags -c main.c registers.c
link="clang-22 $flags -nostdlib -fuse-ld=lld -Wl,--gc-sections -T link.ld main.o registers.o"
$link -o plain.elf
consthoist cc $link -o ours.elf
status() { qemu-riscv32 "$1" && echo 0 || echo $?; }
names() { llvm-nm-22 -j "$1" | grep -v '^\.L' | xargs; }
same "symbols" "$(names plain.elf)" "$(names ours.elf)"
same "status" "$(status plain.elf)" "$(status ours.elf)"
echo "flash: plain $(flash plain.elf), ours $(flash ours.elf)"
[ "$(flash ours.elf)" -lt "$(flash plain.elf)" ]
