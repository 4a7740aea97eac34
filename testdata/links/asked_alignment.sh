# Functions ask for four-byte alignment, by an attribute or by a flag. They keep it when their pools move.
. "$(dirname "$0")/common.bash"
{ echo 'volatile unsigned state = 1;'
  for n in 1 2 3 4 5 6; do echo "ASK __attribute__((noinline)) void step$n(void) { state = state * 0x9e3779b1u + $n; }"; done
  echo 'void _start(void) { step1(); step2(); step3(); step4(); step5(); step6(); }'; } > main.c
clang-22 $M3 -mcpu=cortex-m0 '-DASK=__attribute__((aligned(4)))' -c main.c -o attribute.o
clang-22 $M3 -mcpu=cortex-m0 -DASK= -falign-functions=4 -c main.c -o flag.o
for way in attribute flag; do
  for linker in ld.lld-22 consthoist-ld; do $linker $way.o -o $linker.$way.elf; done
done
misaligned() { for way in attribute flag; do llvm-nm-22 $1.$way.elf | grep -c '[26ae] T step' || true; done | xargs; }
same "misaligned functions, by the attribute and by the flag" "$(misaligned ld.lld-22)" "$(misaligned consthoist-ld)"
