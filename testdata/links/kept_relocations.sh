# With --emit-relocs, each load that leaves its function has a relocation, and each relocation leads where its field does.
. "$(dirname "$0")/forms.bash"
cat > more.c <<'X'
static volatile unsigned count[4];
__attribute__((noinline)) static unsigned count1(unsigned x) { return count[0] += x * 0x9e3779b1u; }
__attribute__((noinline)) static unsigned count2(unsigned x) { return count[3] ^= x * 0x9e3779b1u; }
unsigned more(unsigned x) { return count1(x) + count2(x); }
X
echo 'static volatile unsigned tally; unsigned last(unsigned x) { return tally += x * 0x9e3779b1u + 0x7f4a7c15u; }' > last.c
leaving() {
  llvm-objdump-22 -d "$1" | awk '/^[0-9a-f]+ <.*>:$/ { own = $2; gsub(/[<>:]/, "", own) }
    /ldr.*\[pc.*@/ { home = $NF; gsub(/[<>]|\+.*/, "", home); if (home != own) print $1 }' | tr -d : | sort
}
relocations() { llvm-readelf-22 -r "$1" | awk '/^Relocation section/ { is_code = $3 ~ /\.text/ } is_code && /R_ARM_/'; }
keeps() {
  $CC -DMORE -c pooled.c more.c last.c "$@"
  shrinks pooled.o more.o last.o -Wl,--emit-relocs "$@"
  llvm-readelf-22 -r ours.elf 2>&1 > /dev/null | diff /dev/null -
  [ -n "$(leaving ours.elf)" ]
  diff /dev/null <(comm -23 <(leaving ours.elf) <(relocations ours.elf | awk '/THM_PC(8|12)/ { print $1 }' | sed 's/^0*//' | sort))
  same "relocations without a symbol" "$(relocations plain.elf | awk 'NF < 5' | wc -l)" "$(relocations ours.elf | awk 'NF < 5' | wc -l)"
  # Each address in the code is at most a few words past its symbol.
  relocations ours.elf | awk '/ABS32/ { print $1, $4 }' | while read -r place symbol; do
    word=$(llvm-objdump-22 -d ours.elf | awk -v place="$(printf %x: 0x$place)" '$1 == place { print $NF }')
    ((word >= 0x$symbol && word < 0x$symbol + 64)) || { echo "$word at $place is not near $symbol"; exit 1; }
  done
}
form "$TOOLCHAINS" keeps
form "$TOOLCHAINS" keeps -g -Wl,--gc-sections
form "gcc-gnu-m4 clang-lld-m0" keeps -flto
