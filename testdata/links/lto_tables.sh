# With LTO, a function that reads no constant data gets a table of floats only where the link shows that to be safe.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
#define R(a) (*(volatile unsigned *)(a))
volatile float x = 1;
volatile int never;
__attribute__((noinline, used)) float curve(float x) { return ((((((x * 1.1f + 2.3f) * x + 3.7f) * x + 4.9f) * x + 5.3f) * x + 6.1f) * x + 7.7f) * x + 8.3f; }
#ifdef TAKEN
__attribute__((used)) void *volatile copied = curve;
#endif
void _start(void) {
  if (never) { R(0x40010404) = 0x12345678; R(0x40010408) = 0x12345679; R(0x4001040c) = 0x1234567a; R(0x40010410) = 0x1234567b; R(0x40010414) = 0x1234567c; }
  x = curve(x);
}
X
flags="--target=riscv32-none-elf -march=rv32imafc -mabi=ilp32f -Os -ffreestanding -ffunction-sections -fdata-sections -flto -nostdlib -fuse-ld=lld"
size_of() { llvm-nm-22 -S "$1" | awk -v name="$2" '$4 == name { print $2 }'; }
ram() { llvm-size-22 -A "$1" | awk '$3 >= 536870912 { sum += $2 } END { print sum }'; }

# has_table ANSWER IN_FLASH IN_RAM FLAG...
has_table() {
  echo "MEMORY { FLASH (rx) : ORIGIN = 0x10000, LENGTH = 64K  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 4K }
    SECTIONS { .data : { *(.data* .sdata*) $3 } > RAM AT> FLASH  .bss : { *(.bss* .sbss*) } > RAM
      .text : { *(.text*) $2 } > FLASH  /DISCARD/ : { *(.eh_frame) } }" > link.ld
  clang-22 $flags -T link.ld main.c "${@:4}" -o plain.elf
  consthoist cc clang-22 $flags -T link.ld main.c "${@:4}" -o ours.elf
  same "a table, with '$3' in RAM ${*:4}" "$1" "$([ "$(size_of plain.elf curve)" = "$(size_of ours.elf curve)" ] && echo no || echo yes)"
  no_larger RAM "$(ram plain.elf)" "$(ram ours.elf)"
  # The other constants are hoisted in any case.
  [ "$(flash ours.elf)" -lt "$(flash plain.elf)" ]
}
constants='*(.rodata* .srodata*)'
has_table yes "$constants" ''
has_table no "$constants" '*(.text.curve)'
has_table no "$constants" '' -DTAKEN
has_table no '' "$constants"
CONSTHOIST_NO_RAM_CODE=1 has_table yes "$constants" '' -DTAKEN
