# GCC's functions give up word alignment with their pools, unless they asked for it. The note that says so changes nothing else.
. "$(dirname "$0")/forms.bash"
TOOLCHAINS="gcc-gnu-m0 gcc-lld-m4"
export XDG_CACHE_HOME=$work/.cache
NOTE=.unaligned_functions

# Each function differs from the one before it by two bytes, so some need padding.
{ echo '#include "quit.h"
volatile unsigned state = 1;'
  for kind in free asked inner other; do for n in 1 2 3 4 5 6; do
    attribute= text=$(yes 'uxtb r3, r3;' | head -$n | xargs)
    case $kind in asked) attribute='aligned(4)' ;; inner) text="$text .balign 4" ;; esac
    echo "__attribute__((used, noinline, $attribute)) void $kind$n(void) { state = state * 0x9e3779b1u + $n; __asm__ volatile(\"$text\" ::: \"r3\"); }"
    if [ $kind = other ]; then echo "void alias$n(void) __attribute__((used, weak, alias(\"other$n\")));"; fi
    calls="${calls-} $kind$n();"
  done; done
  echo "__attribute__((used)) void _start(void) { $calls quit((state >> 9 & 63) + 2); }"; } > main.c

misaligned() { llvm-nm-22 "$1" | grep -c "[26ae] . $2" || true; }
has_note() { llvm-readelf-22 -S "$1" | grep -F $NOTE; }
no_note() { same "notes in $1" "" "$(has_note "$1")"; }
# check ARGUMENT...: links, and only the functions that asked for nothing have left their word boundaries.
check() {
  shrinks "$@"
  no_note ours.elf
  same "misaligned though they asked" "0 0" "$(misaligned ours.elf asked) $(misaligned ours.elf inner)"
  [ "$(misaligned ours.elf free)" -gt 0 ]
  [ "$(misaligned ours.elf alias)" -gt 0 ]
}

by_cc() { consthoist cc $CC "$@" -c main.c; check "$@" main.o; }
by_run() { consthoist run -q sh -c "$CC $* -c main.c && $CC $* -T link.ld main.o -o run.elf"; check "$@" main.o; cmp run.elf ours.elf; }
by_scons() {
  echo "import os; Environment(ENV={'PATH': os.environ['PATH']}).Command('main.o', 'main.c', '$CC -c main.c')" > SConstruct
  consthoist run -q scons -Q; has_note main.o
}
archived() { consthoist cc $CC -c main.c; llvm-ar-22 rc libmain.a main.o; check -Wl,-u,_start libmain.a; }
combined() { consthoist cc $CC -c main.c; $CC -r main.o -o all.o; shrinks all.o; no_note ours.elf; }
# In a partial link, one file's note names functions that another file has replaced by aligned ones.
replaced() {
  sed 's/noinline, )) void free/noinline, weak)) void free/' main.c > weak.c
  { echo 'extern volatile unsigned state;'; grep 'void asked' main.c | sed 's/void asked/void free/'; } > strong.c
  consthoist cc $CC -fno-function-sections -c weak.c strong.c; $CC -r weak.o strong.o -o all.o
  shrinks all.o
  same "misaligned though they asked" 0 "$(misaligned ours.elf free)"
}
no_orphan() {
  consthoist cc $CC -c main.c
  sed -i '$s/}/.symtab 0 : { *(.symtab) } .strtab 0 : { *(.strtab) } .shstrtab 0 : { *(.shstrtab) }\n.comment 0 : { *(.comment) } .ARM.attributes 0 : { *(.ARM.attributes) }\n}/' link.ld
  if [ $linker = gnu ]; then sed -i 's/\*(.ARM.exidx\*)/& *(.glue_7* .vfp11_veneer .v4_bx .iplt .rel.* .igot.plt)/' link.ld; fi
  check main.o -Wl,--orphan-handling=error
}
turned_off() {
  $CC -c main.c -o plain.o
  consthoist cc --no-shared-pools $CC -c main.c; cmp plain.o main.o
  consthoist run -q --no-shared-pools $CC -c main.c; cmp plain.o main.o
  consthoist run -q consthoist cc --no-shared-pools $CC -c main.c; cmp plain.o main.o
}
all_else_is_the_same() {
  echo '__asm__(".data; .byte 256");' >> main.c
  local flags="${CC/ -w / } -g3 -MD -save-temps -Wa,-adhln=main.lst -c main.c"
  $flags 2> main.err; mkdir plain; mv main.{o,d,i,s,lst,err} plain
  consthoist cc $flags 2> main.err
  grep truncated main.err; has_note main.o
  for file in main.{d,i,s,lst,err}; do cmp plain/$file $file; done
  for object in plain/main.o main.o; do llvm-objcopy-22 -R $NOTE -R .assembly_functions $object; done
  cmp plain/main.o main.o
}
fails_alike() {
  echo '__asm__("nonsense");' >> main.c
  local plain=0 ours=0
  $CC -pipe -c main.c 2> plain.err || plain=$?
  consthoist cc $CC -pipe -c main.c 2> ours.err || ours=$?
  same status "1 $plain" "$ours 1"; cmp plain.err ours.err; [ ! -e main.o ]
}
# A build may keep the assembler's path, and use it after the run.
path_is_kept() {
  same "the assembler" "$($CC -print-prog-name=as)" "$(consthoist cc $CC -print-prog-name=as)"
  local as; as=$(consthoist run -q $CC -print-prog-name=as)
  $CC -S main.c; "$as" main.s -o main.o; no_note main.o
}
own_assembler() {
  mkdir bin; printf '#!/bin/sh\ntouch ran\nexec arm-none-eabi-as "$@"' > bin/as; chmod +x bin/as
  COMPILER_PATH=$PWD/bin consthoist cc $CC -c main.c; rm ran
  consthoist cc $CC -Bbin -c main.c; rm ran
}
no_cache_folder() { XDG_CACHE_HOME=$PWD/main.c consthoist cc $CC -c main.c; no_note main.o; }
# Runs share their results with each other, and not with plain builds.
cached() {
  export CCACHE_DIR=$PWD/.ccache
  CC="${CC/ -Wl,-z,noexecstack/}"
  ccache $CC -c main.c
  for hits in 0 1; do
    consthoist run -q ccache $CC -c main.c; has_note main.o
    same hits $hits "$(ccache --print-stats | awk '/^(direct|preprocessed)_cache_hit/ { n += $2 } END { print n }')"
  done
  consthoist cc ccache $CC -c main.c; has_note main.o
  ccache $CC -c main.c; no_note main.o
}

for case in by_cc "by_cc -pipe -g" "by_cc -fno-function-sections" "by_cc -flto" by_run "by_run -flto" "check main.c" archived combined replaced no_orphan; do
  case $case in *-flto) form gcc-gnu-m0 $case ;; *) form "$TOOLCHAINS" $case ;; esac
done
for case in by_scons turned_off all_else_is_the_same fails_alike path_is_kept own_assembler no_cache_folder cached; do
  form gcc-gnu-m0 $case
done
