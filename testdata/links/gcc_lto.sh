# GCC's LTO shares pools however it is run, and leaves the files that it would without us.
. "$(dirname "$0")/forms.bash"
cat > more.c <<'X'
extern volatile unsigned state, other;
__attribute__((noinline)) static unsigned inner(unsigned x) { return (x ^ state) * 0x9e3779b1u + other; }
unsigned more(unsigned x) { return inner(x) * 0x9e3779b1u + state; }
X
lto() { CC="${CC/-fno-toplevel-reorder/} -flto $*"; $CC -DMORE -c pooled.c more.c; }
flags() {
  lto "$@"; $CC -T link.ld pooled.o more.o "$LIBGCC" -o app.elf; touch {plain,ours}.{elf,txt,err}; rm app.elf
  local files=$(ls)
  shrinks pooled.o more.o
  diff <(echo "$files") <(ls)
  lacks consthoist *
}
named_object() {
  lto "$@"; $CC -fno-lto -c more.c
  sed -i 's/\*(\.text \.text\.\*)/more.o(.text*) &/' link.ld
  shrinks pooled.o more.o
}
named_ir() { lto "$@"; sed -i 's/\*(\.text \.text\.\*)/KEEP(more.o(.text*)) &/' link.ld; shrinks pooled.o more.o; }
only_named() { lto "$@"; $CC -fno-lto -c more.c; sed -i 's/\*(\.text \.text\.\*)/more.o(.text*) &/' link.ld; shrinks pooled.o; }
archive() { lto "${@:2}"; arm-none-eabi-gcc-ar $1 libmore.a more.o; shrinks pooled.o -L. -lmore; }
mixed_archive() { lto; $CC -fno-lto -c more.c; arm-none-eabi-gcc-ar rc all.a pooled.o more.o; shrinks -Wl,--whole-archive all.a -Wl,--no-whole-archive; }

for way in named_object named_ir only_named; do form gcc-gnu-m0 $way; done
for way in named_object only_named; do form gcc-gnu-m4 $way -fno-use-linker-plugin; done
for flags in -ffat-lto-objects "-g -Wl,--gc-sections" "-g -save-temps" "-g -fno-use-linker-plugin" "-save-temps -fno-use-linker-plugin" -flto-partition={max,none} "-flto=2 -g3 -flto-partition=1to1" -fstack-usage "-g -Wl,--emit-relocs" -s; do
  form gcc-gnu-m0 flags $flags
done
form gcc-gnu-m4 archive rc -g
form gcc-gnu-m4 archive rcT
form gcc-gnu-m4 archive rc -ffat-lto-objects -fno-use-linker-plugin
form gcc-gnu-m4 mixed_archive
form gcc-lld-m4 flags -ffat-lto-objects
