# A program that is too large for its flash links if it fits with shared pools. If not, or if anything else is wrong, the link fails as it did.
. "$(dirname "$0")/forms.bash"
TOOLCHAINS="gcc-gnu-m4 clang-lld-m4 clang14-lld-m3 gcc-lld-m3 clang-gnu-m3"

# roomy ARGUMENT...: links with room to spare, as roomy.elf without us and as small.elf with us.
roomy() { $CC -T link.ld "$@" -o roomy.elf; consthoist cc $CC -T link.ld "$@" -o small.elf; }
# limit BYTES: gives the flash that length.
limit() { sed -i "s/0x10000, LENGTH = [0-9K]*/0x10000, LENGTH = $1/" link.ld; }
refused() { if "$@"; then echo "this should have failed: $*"; return 1; fi; }

# rescued ARGUMENT...: the plain link fails, and ours succeeds with one line.
rescued() {
  refused $CC -T link.ld "$@" -o app.elf
  consthoist cc $CC -T link.ld "$@" -o app.elf > printed 2> said || { cat said; return 1; }
  cat said
  same "lines" 1 "$(wc -l < said)"
  grep -q '^consthoist: app.elf: would not have fitted without consthoist' said
  [ -x app.elf ]
  lacks consthoist app.elf printed
  smaller "$*" roomy.elf app.elf
}
# fails ARGUMENT...: ours fails as the plain link does. What it adds is in the file `added`.
fails() {
  local plain=0 ours=0
  $CC -T link.ld "$@" -o app.elf 2> plain.err || plain=$?
  consthoist cc $CC -T link.ld "$@" -o app.elf 2> ours.err || ours=$?
  cat ours.err
  same "status" $plain $ours && [ $plain != 0 ] && [ ! -e app.elf ]
  diff plain.err <(grep -v ^consthoist: ours.err)
  grep ^consthoist: ours.err > added || true
}

just_fits() {
  $CC "$@" -c pooled.c; roomy "$@" pooled.o; limit "$(flash small.elf)"
  rescued "$@" pooled.o -Wl,-Map=app.map
  grep "for lack of $(($(flash roomy.elf) - $(flash small.elf))) bytes in FLASH" said
  lacks consthoist app.map
  grep -i "$(llvm-nm-22 app.elf | sed -n 's/^0*\(.*\). T step6/\1/p').* step6" app.map || [ -n "$*" ]
}
still_too_large() {
  $CC "$@" -c pooled.c; roomy "$@" pooled.o; limit $(($(flash small.elf) - 12))
  fails "$@" pooled.o
  grep "app.elf: does not fit: 12 bytes still missing in FLASH, down from" added
}
# GNU ld does not say by how much a region overflows if the image has a single section, or if it checks none.
one_section() {
  sed -i '/^  \.data/d; /^  \.bss/d; s/\*(\.rodata\*)/& *(.data*)/' link.ld
  still_too_large
  lacks "overflowed by" plain.err
  grep "down from $(($(flash roomy.elf) - $(flash small.elf) + 12))$" added
}
unchecked() {
  CC="$CC -Wl,--no-check-sections"
  just_fits; [ ! -s printed ]
  rm app.elf; rescued pooled.o -Wl,-M; lacks "Memory region" printed
  rm app.elf; rescued pooled.o -Wl,--print-memory-usage; grep 'FLASH.* 100.00%' printed
}
from_source() { roomy pooled.c "$@"; limit $(($(flash roomy.elf) - 20)); rescued pooled.c "$@"; }
# Only the initial values of the variables lie beyond the end.
data_overflows() { $CC -c pooled.c; roomy pooled.o; limit $(($(flash roomy.elf) - 4)); rescued pooled.o -s; }
# overlap BYTES: the program runs that far into a section at a fixed address. For qemu, that has to start a page.
overlap() {
  echo '__attribute__((section(".config"))) const int config = 5;' > config.c
  $CC -c pooled.c config.c; roomy pooled.o
  sed -i "s/0x10000/$((0x11000 + $1 - $(flash roomy.elf)))/; s/RAM (rwx)/CONFIG : ORIGIN = 0x11000, LENGTH = 4 &/" link.ld
  sed -i 's/  \.bss :/  .config : { KEEP(*(.config)) } > CONFIG\n&/' link.ld
  rescued pooled.o config.o
  grep "at least .* before .config" said
  llvm-nm-22 app.elf | grep "00011000 . config"
}
# The script computes with the region's length, by an alias and in another file, and asserts that all fits.
computed() {
  $CC -c pooled.c; roomy pooled.o; local room=$(($(flash roomy.elf) - 8)); limit $room
  mkdir scripts; head -1 link.ld > scripts/memory.ld
  sed -i '1s/.*/INCLUDE memory.ld\nREGION_ALIAS("CODE", FLASH);/; s/> FLASH/> CODE/; s/\*(\.rodata\*)/& . = ALIGN(4); length = .; LONG(LENGTH(CODE))/' link.ld
  echo 'ASSERT(LOADADDR(.data) + SIZEOF(.data) <= ORIGIN(FLASH) + LENGTH(FLASH), "region FLASH overflowed with .data");' >> link.ld
  CC="$CC -Lscripts"
  rescued pooled.o -Wl,--fatal-warnings
  llvm-objcopy-22 -O binary -j .text app.elf app.bin
  same "the length in the image" $room $(tail -c 4 app.bin | od -An -tu4)
}
only_asserted() {
  $CC -c pooled.c; roomy pooled.o
  echo "ASSERT(SIZEOF(.text) < $(($(flash roomy.elf) - 20)), \"region FLASH overflowed with code\");" >> link.ld
  rescued pooled.o
}
runs_from_ram() {
  sed -i 's/} > RAM AT> FLASH/} > FLASH/; s/} > RAM/} > FLASH/; s/(rx)/(rwx)/' link.ld
  sed -i 's/^SECTIONS/PHDRS { all PT_LOAD; }\n&/; s/> FLASH/& :all/' link.ld
  if [ $linker = gnu ]; then CC="$CC -Wl,--no-warn-rwx-segments"; fi
  echo 'char buffer[64];' > buffer.c; $CC -c pooled.c buffer.c; roomy pooled.o buffer.o
  limit $(($(flash roomy.elf) + 32)); rescued pooled.o buffer.o
}
memory_usage() {
  $CC -c pooled.c; roomy pooled.o; limit "$(flash small.elf)"
  rescued pooled.o -Wl,--print-memory-usage
  grep 'FLASH.* 100.00%' printed
}
# unrelated SOURCE [BYTES]: with this source, and that many bytes too few, the link fails without a word from us.
unrelated() {
  echo "$1" > bad.c; $CC -c pooled.c bad.c; roomy pooled.o
  if [ -n "${2-}" ]; then limit $(($(flash roomy.elf) - $2)); fi
  fails pooled.o bad.o
  [ ! -s added ]
}
asserted_otherwise() {
  $CC -c pooled.c; roomy pooled.o; limit $(($(flash roomy.elf) - 8))
  echo 'ASSERT(0, "wrong board");' >> link.ld
  fails pooled.o
  [ ! -s added ]
}
nothing_to_share() {
  echo 'int one = 1; void _start(void) { __asm__(".rept 21\n nop\n .endr"); }' > bare.c; $CC -c bare.c; roomy bare.o; limit $(($(flash roomy.elf) - 4))
  fails bare.o
  grep "4 bytes still missing in FLASH, since no pool" added
}
# GNU ld speaks the user's language, unless the locale is C.
translated() {
  mkdir bin
  printf '#!/bin/bash\nset -o pipefail\n[ "$LC_ALL" = C ] && exec arm-none-eabi-ld "$@"\n{ arm-none-eabi-ld "$@" 2>&1 >&3 | sed "s/overflowed\|fit in/voll/" >&2; } 3>&1' > bin/ld
  chmod +x bin/ld; CC="$CC -Bbin"
  $CC -c pooled.c; roomy pooled.o; limit $(($(flash roomy.elf) - 8))
  LANGUAGE=de LC_ALL= consthoist cc $CC -T link.ld pooled.o -o app.elf 2> said
  grep voll said; grep 'for lack of 8 bytes' said
  smaller translated roomy.elf app.elf
  rm app.elf; LANGUAGE=de LC_ALL= fails pooled.o missing.c
}
direct() {
  $CC -c pooled.c; roomy pooled.o
  for CC in arm-none-eabi-ld ld.lld-22; do rm -f app.elf; limit $(($(flash roomy.elf) - 8)); rescued pooled.o; done
  rm app.elf; CONSTHOIST_LINKER=ld.lld-22 consthoist-ld -T link.ld pooled.o -o app.elf
  smaller consthoist-ld roomy.elf app.elf
}

# GCC finds us in the place of its linker.
beneath_gcc() {
  mkdir bin; ln -s "$(command -v consthoist-ld)" bin/ld
  $CC -flto -c pooled.c; roomy -flto pooled.o; limit $(($(flash roomy.elf) - 8))
  COMPILER_PATH=$PWD/bin $CC -flto -T link.ld pooled.o -o app.elf
  smaller "beneath GCC" roomy.elf app.elf
}
# The failed link has written no import library.
import_library() {
  echo '__attribute__((cmse_nonsecure_entry)) int enter(void) { return 1; }' > enter.c
  CC="$CC -mcmse"; $CC -c pooled.c enter.c
  sed -i 's/  \.bss :/  .gnu.sgstubs 0x30000 : { . = ALIGN(32); *(.gnu.sgstubs*) } > GATES\n&/; s/RAM (rwx)/GATES : ORIGIN = 0x30000, LENGTH = 1K &/' link.ld
  roomy pooled.o enter.o; limit $(($(flash roomy.elf) - 64))
  rescued pooled.o enter.o -Wl,--cmse-implib,--out-implib=veneers.o
  llvm-nm-22 veneers.o | grep '0003000[01] A enter'
}
# There are no pools to share here, so it takes smaller objects, or hoisting under LTO.
hoisted() {
  CC="clang-22 --target=riscv32-none-elf -Os -ffreestanding -nostdlib --ld-path=ld.lld-22 -Wl,-e,registers $*"
  roomy registers.c; limit $(($(flash roomy.elf) - 2))
  refused $CC -T link.ld registers.c -o app.elf
  consthoist cc $CC -T link.ld registers.c -o app.elf 2> said
  same "messages" "consthoist: app.elf: would not have fitted without consthoist, for lack of 2 bytes in FLASH" "$(cat said)"
  same "flash" "$(flash small.elf)" "$(flash app.elf)"
}

form "$TOOLCHAINS" just_fits
form "$TOOLCHAINS" still_too_large
form "gcc-gnu-m4 clang-lld-m4 clang14-lld-m3" just_fits -flto
form "gcc-gnu-m4 clang-lld-m4" still_too_large -flto
form clang-lld-m4 just_fits -flto=thin
for case in from_source "from_source -flto" data_overflows "overlap 4" "overlap 24" computed only_asserted runs_from_ram memory_usage asserted_otherwise nothing_to_share; do
  form "gcc-gnu-m4 clang-lld-m4" $case
done
for source in 'char buffer[70000];' 'void missing(void); void bad(void) { missing(); }'; do
  form "gcc-gnu-m4 clang-lld-m4" unrelated "$source"
  form "gcc-gnu-m4 clang-lld-m4" unrelated "$source" 8
done
form gcc-gnu-m4 one_section
form gcc-gnu-m4 unchecked
form gcc-gnu-m4 translated
form gcc-gnu-m3 direct
form gcc-gnu-m3 beneath_gcc
form "gcc-gnu-m33 clang-lld-m33" import_library
form clang-lld-m3 hoisted
form clang-lld-m3 hoisted -flto
