# A map in any form describes the final image, and names the files and symbols that the plain map names.
. "$(dirname "$0")/forms.bash"
cat > more.c <<'X'
static volatile unsigned count;
__attribute__((noinline)) static unsigned count1(unsigned x) { return count += x * 0x9e3779b1u; }
__attribute__((noinline)) static unsigned count2(unsigned x) { return count ^= x * 0x9e3779b1u; }
unsigned more(unsigned x) { return count1(x) + count2(x); }
X
# Without numbers, fill, mapping symbols, GCC's temporary names, and the discarded notes in the output of its LTO.
words() { sed -E '/^ \.(unaligned|assembly)_functions$/,+1d; /^Discarded input/d; /\*fill\*|\$[td]/d; s/cc[[:alnum:]]{6}\./cc./g; s/\b(0x)?[0-9a-f]+\b//g; /size before relaxing/d' "$1" | tr -s ' \n' '\n'; }
step6() { echo $((0x$(llvm-nm-22 "$1" | sed -n 's/ . step6$//p') & ~1)); }
mapped_step6() { echo $((0x$(sed -nE 's/^ +(0x)?([0-9a-f]+) .* step6$/\2/p' "$1") & ~1)); }

# mapped FILE ARGUMENT...: the map goes to FILE, which is `-` if it is printed.
mapped() {
  local map=${1/#-/printed} build
  mkdir -p maps
  $CC -DMORE ${FLAGS-} -c pooled.c more.c
  set -- "${@:2}" ${FLAGS-} -T link.ld pooled.o ${MORE:-more.o} "$LIBGCC" -o app.elf
  ar rcT thin.a more.o && ar rc thick.a more.o
  $CC "$@" > printed && mv "$map" plain.map && mv app.elf plain.elf
  consthoist cc $CC "$@" > printed 2> ours.err && mv "$map" ours.map && mv app.elf ours.elf
  diff /dev/null ours.err
  smaller "$*" plain.elf ours.elf
  lacks consthoist ours.map ours.elf
  diff <(words plain.map) <(words ours.map)
  consthoist cc $CC "${@/#-s/-w}" > /dev/null
  same "step6, in the image and the map" "$(step6 app.elf)" "$(mapped_step6 ours.map)"
}
with() { local "$1"; "${@:2}"; }

usage() {
  shrinks pooled.c -Wl,--print-memory-usage "$@"
  same "flash in use" "$(flash ours.elf)" "$(awk '/FLASH:/ { print $2 }' ours.txt)"
}

once mapped - -Wl,-M
form "$TOOLCHAINS" mapped - -Wl,-M,--cref,--print-memory-usage,--gc-sections,--print-gc-sections -s
form "$TOOLCHAINS" mapped app.map -Wl,-Map=app.map,--cref
once mapped app.map -Wl,-Map,app.map -s
once mapped - -Wl,-Map=-
form "$TOOLCHAINS" with MORE=thin.a mapped app.map -Wl,-Map=app.map,--cref
form "$TOOLCHAINS" with MORE=thick.a mapped app.map -Wl,-Map=app.map,--cref
once with MORE=thick.a mapped - -Wl,-M,-t
form gcc-gnu-m0 with FLAGS=-flto mapped app.map -Wl,-Map=app.map,--cref
form gcc-gnu-m0 with FLAGS=-flto mapped - -Wl,-M
form gcc-gnu-m0 mapped app.elf.map -Wl,-Map=%
form gcc-gnu-m0 mapped maps/app.elf.map -Wl,-Map=maps -s
once usage
form "$TOOLCHAINS" usage -Wl,-Map=app.map,--cref
