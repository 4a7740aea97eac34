# New symbols renumber the old. COMDAT groups and .llvm_addrsig must follow, or the linker keeps or folds the wrong functions.
. "$(dirname "$0")/idioms.bash"
cat > shared.h <<'X2'
#include "runtime.h"
#define REGISTER(offset) (*(volatile u32 *)(DEVICE + (offset)))
template <int N> NOINLINE u32 step(u32 x) { REGISTER(0x404 + 4 * N) += x; return REGISTER(0x440) = x * 0x9e3779b1 + N; }
inline NOINLINE u32 count(u32 x) { static volatile u32 total; return total += x * 0x9e3779b1; }
#define TWIN(name) NOINLINE u32 name(u32 x) { return REGISTER(0x444) += x * 0x9e3779b1; }
u32 other(u32), compared_a(u32), compared_b(u32), folded_a(u32), folded_b(u32);
X2
cat > first.cpp <<'X2'
#include "shared.h"
TWIN(compared_a) TWIN(folded_a)
void run() {
  report(step<1>(1) + step<2>(2) + step<3>(3) + count(4) + other(5) + folded_a(6) + folded_b(7));
  report(opaque((address)compared_a) == opaque((address)compared_b));
}
X2
cat > second.cpp <<'X2'
#include "shared.h"
TWIN(compared_b) TWIN(folded_b)
u32 other(u32 x) { return step<1>(x) ^ step<3>(x) ^ step<4>(x) ^ count(x); }
X2
build() {
  $1 -Os -g $SECTIONS -fno-exceptions -w -c first.cpp second.cpp runtime.c
  compare $1 first.o second.o runtime.o ${2-}; shrinks
}
build "$(gcc_for m0)"
build "$(clang_for m3)" -Wl,--icf=safe
same "folded" 1 "$(llvm-nm-22 ours.elf | awk '/folded_/ { print $1 }' | sort -u | wc -l)"
build "$(clang_for m0)" -Wl,--icf=all
