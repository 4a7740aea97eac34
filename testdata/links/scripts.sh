# Whatever a linker script does, pools are shared and the program stays right.
. "$(dirname "$0")/forms.bash"
cat > more.c <<'X'
extern volatile unsigned state, other;
__attribute__((noinline)) unsigned inner(unsigned x) { return (x ^ state) * 0x9e3779b1u + other; }
unsigned more(unsigned x) { return inner(x) * 0x9e3779b1u + state; }
X
compile() { $CC -DMORE -c pooled.c more.c "$@"; }
edited() { compile; sed -i "$1" link.ld; shrinks pooled.o more.o "${@:2}"; }
symbol() { echo $((0x$(llvm-nm-22 "$2" | sed -n "s/ . $1\$//p"))); }

fills_flash() {
  compile; sed -i "s/^  \.bss.*/& $1/; s/64K/4K/" link.ld
  link -T link.ld pooled.o more.o "$LIBGCC"
  same "exit status" "$(status plain.elf)" "$(status ours.elf)"
  same "flash" "$(flash plain.elf)" "$(flash ours.elf)"
  [ "$(symbol more ours.elf)" -lt "$(symbol more plain.elf)" ]
}
fills_text() { sed -i 's/\*(\.rodata\*)/& . = ORIGIN(FLASH) + 2K;/' link.ld; fills_flash ""; }
asserts_distance() {
  compile; $CC -T link.ld pooled.o more.o "$LIBGCC" -o first.elf
  echo "ASSERT(step4 - step3 == $(($(symbol step4 first.elf) - $(symbol step3 first.elf))), \"step3 has another size\");" >> link.ld
  shrinks pooled.o more.o
}
tables() {
  echo 'extern const unsigned table[]; unsigned more(unsigned x) { ((void (*)(void))(table[0] | 1))(); return x + table[1] + *(unsigned *)table[2]; }' > more.c
  edited 's/\*(\.rodata\*)/& . = ALIGN(4); table = .; LONG(step2) LONG(SIZEOF(.data)) LONG(ADDR(.data)) LONG(LOADADDR(.data))/'
}
overlaid_functions() {
  for n in 1 2; do for f in a b c; do echo "unsigned $f$n(unsigned x) { return x * 0x9e3779b1u + 0x1234567$n * (x >> '$f' % 8); }"; done > overlay$n.c; done
  compile overlay?.c
  edited 's/^SECTIONS {/& OVERLAY : AT (0x18000) { .overlay1 { overlay1.o(.text*) } .overlay2 { overlay2.o(.text*) } } > FAST/; s/^MEMORY {/& FAST : ORIGIN = 0x30000000, LENGTH = 4K/' overlay?.o
}
unloaded() {
  echo 'void step1(void); __attribute__((section(".notes"), used)) void (*const note)(void) = step1;' >> more.c
  edited "s/^  \.bss.*/& $1/"
}
inputs_by_script() {
  compile; mkdir 'my libs'; ar rc 'my libs/libmore.a' more.o; mv link.ld 'my libs/sections.ld'; rm more.o
  echo "SEARCH_DIR(\"my libs\") $1 INCLUDE sections.ld" > link.ld
  shrinks
}
raw_input() {
  echo 'extern const char _binary_blob_start[]; unsigned more(unsigned x) { return x + _binary_blob_start[1]; }' > more.c
  echo 'some bytes' > blob; compile; shrinks pooled.o more.o -Wl,-b,binary,blob,-b,$([ $linker = gnu ] && echo elf32-littlearm || echo elf)
}
partial() { compile -g; $CC -r "$@" pooled.o more.o -o all.o; shrinks all.o; }
spaces() { compile; mkdir 'a (b)'; ar rc 'a (b)/c d.a' more.o; mv pooled.o 'a (b)/e f.o'; shrinks 'a (b)/e f.o' 'a (b)/c d.a'; }
archived() { compile; ar rc libmore.a more.o; sed -i "$1" link.ld; shrinks pooled.o -L. -lmore; }
thin() { compile; ar rcT thin.a more.o; sed -i "s/^  \.text : {/& $1(.text*)/" link.ld; shrinks pooled.o thin.a; }
nested() { compile; ar rc inner.a more.o; ar rcT outer.a inner.a; shrinks pooled.o outer.a; }
ordered() { compile; echo "$1" > order; shrinks pooled.o more.o "-Wl,$2=order"; }

form "$TOOLCHAINS" fills_flash '.rest : { BYTE(0); . = ORIGIN(FLASH) + LENGTH(FLASH) - 4; LONG(0x55aa) } > FLASH =0xff'
form "$TOOLCHAINS" fills_text
form "$TOOLCHAINS" asserts_distance
once tables
once overlaid_functions
once unloaded '.notes 0 (INFO) : { *(.notes) }'
form gcc-gnu-m0 unloaded '.notes (NOLOAD) : { *(.notes) } > RAM'
once edited 's/\.text :/& SUBALIGN(8)/'
once edited 's/\.text :/& SUBALIGN(2)/'
once edited 's/\*(\.text \.text\.\*)/*(SORT(.text*))/'
once edited 's/\*(\.text \.text\.\*)/*(SORT_BY_ALIGNMENT(.text*))/'
once edited '' -Wl,--sort-section=alignment
once edited 's/\*(\.text \.text\.\*)/*(EXCLUDE_FILE(pooled.o) .text*) *(.text*)/'
once edited 's/\*(\.text \.text\.\*)/EXCLUDE_FILE(pool*) *(.text*) p*.o(.text*) *(.text*)/'
once edited 's/\*(\.text \.text\.\*)/*(EXCLUDE_FILE(*more.o) .text*)/; s/\*(\.data\*)/& *(.text*)/'
once edited 's/\*(\.text \.text\.\*)/INPUT_SECTION_FLAGS(SHF_EXECINSTR) *(*)/'
once archived 's/\*(\.text \.text\.\*)/*libmore.a:(.text*) &/'
once archived 's/\*(\.text \.text\.\*)/.\/libmore.a:more.o(.text*) &/'
once inputs_by_script 'INPUT(pooled.o) GROUP(-lmore "'$LIBGCC'")'
form gcc-gnu-m0 inputs_by_script 'STARTUP(pooled.o) INPUT(libmore.a)'
once raw_input
once partial
once spaces
once edited '' -Wl,--defsym=alias=step3
once edited '' -Wl,--orphan-handling=warn
once edited '' -Wl,--fatal-warnings,--warn-common,-x
form clang-lld-m4 ordered $'step5\nmore\nstep1' --symbol-ordering-file
for pattern in thin.a:more.o 'thin.a:*' '*thin.a:more.o'; do form gcc-gnu-m0 thin "$pattern"; done
form gcc-gnu-m0 nested
