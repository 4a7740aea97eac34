# An import library has the addresses of the final image, and secure gateways stay where an earlier library has them.
. "$(dirname "$0")/forms.bash"
cat > more.c <<'X'
static volatile unsigned count;
#define GATE(n) __attribute__((cmse_nonsecure_entry)) unsigned gate##n(unsigned x) { return count += x * 0x9e3779b1u + n; }
GATE(1) GATE(2) GATE(3)
unsigned more(unsigned x) { return count ^= x * 0x9e3779b1u; }
X
addresses() { llvm-readelf-22 -s "$1" | awk '$5 == "GLOBAL" && $4 == "FUNC" { print $8, $2 }' | sort; }
imports() {
  $CC -DMORE -mcmse -c pooled.c more.c
  sed -i 's/^  \.bss.*/& .gnu.sgstubs : { *(.gnu.sgstubs*) } > GATES/; s/^MEMORY {/& GATES (rx) : ORIGIN = 0x80000, LENGTH = 1K/' link.ld
  CC="$CC -Wl,--section-start=.gnu.sgstubs=0x80000"
  $CC -T link.ld pooled.o more.o -Wl,--cmse-implib,--out-implib=earlier.lib "$LIBGCC" -o earlier.elf
  shrinks pooled.o more.o -Wl,--out-implib=app.lib "$@"
  lacks consthoist app.lib
  addresses app.lib | grep -q gate3
  diff /dev/null <(comm -23 <(addresses app.lib) <(addresses ours.elf))
}
form "gcc-gnu-m23 clang-lld-m33" imports -Wl,--cmse-implib
form "gcc-gnu-m33 clang-lld-m23" imports -Wl,--cmse-implib,--in-implib=earlier.lib
form gcc-gnu-m33 imports
