# What lies behind the code moves with it. Padding that grows, or a number that an address passes, is no reason to give up.
. "$(dirname "$0")/forms.bash"
echo 'volatile unsigned a, b[3]; unsigned more(unsigned x) { return x * 0x9e3779b1u + a + b[1]; }
  __attribute__((section(".late"))) void late(void) { a++; }' > more.c
for n in $(seq 200); do echo "__attribute__((section(\".strings\"))) const int string$n = 1;"; done > strings.c
# laid_out SECTIONS: the image is only linked, as qemu cannot load it at address 0.
laid_out() {
  $CC -DMORE -c pooled.c more.c strings.c
  echo "ENTRY(_start) SECTIONS { $1 .strings 0 (INFO) : { *(.strings) } /DISCARD/ : { *(.ARM.exidx*) } }" > link.ld
  link -T link.ld pooled.o more.o strings.o "$LIBGCC"
  no_larger "end of the code, less 88 bytes" $(($(end_of_code plain.elf) - 88)) "$(end_of_code ours.elf)"
}
end_of_code() { echo $((0x$(llvm-nm-22 "$1" | sed -n 's/ T more$//p'))); }
text='.text : { *(.text*) *(.rodata*) end_of_text = .; }'
late='.late : { *(.late) }'
data='.data : { *(.data*) }'
bss='.bss : { *(.bss*) }'
in_ram='. = 0x20000000;'
numbers=$(for n in $(seq 300 4 800); do echo "size$n = $n;"; done | xargs)

# Whatever the code saves, one of these two paddings grows.
for start in 0x20000000 0x20000020; do
  once laid_out ". = $start; $text $late $data $bss .stack (NOLOAD) : { . = ALIGN(64); . += 0x400; top = .; }"
  once laid_out ". = $start; $text .late : { . = ALIGN(64); *(.late) } $data $bss"
done
once laid_out "$in_ram $text $late $data $bss .heap (NOLOAD) : { heap = .; . = ABSOLUTE(0x20001000); }"
once laid_out ". = 0; $text $late $in_ram $data $bss"
once laid_out ". = 0; $text $late $data $bss $numbers"
once laid_out ". = 0x10000; $text $late size = SIZEOF(.text); page = ALIGN(256); $in_ram $data $bss"
form gcc-gnu-m0 laid_out "OVERLAY 0x10000 : AT (0x80000) { .one { *(.text*) end_of_one = .; } .two { *(.strings) } } $late $in_ram $data $bss"
