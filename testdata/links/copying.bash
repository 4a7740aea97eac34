# Sourced by the cases on code that is copied to RAM: forms.bash, a place to copy to, and `copies`.
. "$(dirname "${BASH_SOURCE[0]}")/forms.bash"

cat > copy.h <<'X'
#define APART __attribute__((noinline))
#define MIX(x) ((x) * 0x9e3779b1u + 0x7f4a7c15u)
#define FOLLOWING APART unsigned following(unsigned x) { return MIX(x ^ state); }
typedef unsigned Function(unsigned);
extern volatile unsigned state, other;
extern char ram[];
// Copies from `first` up to `last`, and calls the copy of `entry`.
static inline __attribute__((always_inline)) unsigned run(void *first, void *last, void *entry, unsigned x) {
  unsigned from = (unsigned)first & ~3u, to = (unsigned)last & ~1u;
  for (unsigned i = 0; i < to - from; i++) ram[i] = ((volatile char *)from)[i];
  return ((Function *)(ram + (((unsigned)entry | 1) - from)))(x);
}
X
sed -i 's/^  \.bss.*/& .ram : ALIGN(4096) { ram = .; LONG(0) . += 8188; } > RAM :all/; s/^SECTIONS/PHDRS { code PT_LOAD FLAGS(5); all PT_LOAD FLAGS(7); } &/; s/} > FLASH$/& :code/; s/AT> FLASH/& :all/' link.ld

# Each source defines `more`. Functions that load the same words lie before and after it.
write() { { echo '#include "copy.h"'; cat; } > "$1.c"; }
write after <<'X'
APART unsigned after1(unsigned x) { return MIX(x + state) ^ other; }
APART unsigned after2(unsigned x) { return MIX(x - state) ^ other; }
X

# copies SOURCE ARGUMENT...
copies() { $CC -DMORE -c pooled.c "$1.c" after.c "${@:2}"; shrinks pooled.o "$1.o" after.o "${@:2}"; }
