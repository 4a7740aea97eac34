# Sourced by the cases on flip-link, which runs rust-lld twice, the second time in another folder and with RAM moved.
. "$(dirname "${BASH_SOURCE[0]}")/pooled.bash"
PATH=$(rustc --print target-libdir)/../bin:$PATH

# memory LENGTH: gives the flash that many bytes. The scripts are laid out as cortex-m-rt's are.
memory() { printf 'MEMORY\n{\n  FLASH : ORIGIN = 0x10000, LENGTH = %s\n  RAM : ORIGIN = 0x20000000, LENGTH = 64K\n}\n' "$1" > memory.x; }
memory 64K
mkdir out
cat > out/link.x <<'X'
INCLUDE memory.x
ENTRY(_start)
SECTIONS {
  .text : { *(.text .text.*) *(.rodata*) } > FLASH
  .data : { *(.data*) } > RAM AT> FLASH
  .bss : { *(.bss*) } > RAM
  /DISCARD/ : { *(.ARM.exidx*) }
}
flash_end = ORIGIN(FLASH) + LENGTH(FLASH);
ASSERT(ADDR(.text) + SIZEOF(.text) <= flash_end, "the code must lie in flash");
X
$GCC -c pooled.c && llvm-ar-22 rc libpooled.a pooled.o
LINK="$PWD/libpooled.a -L $PWD/out --gc-sections -Tlink.x"
address() { llvm-nm-22 "$2" | sed -n "s/ . $1\$//p"; }
