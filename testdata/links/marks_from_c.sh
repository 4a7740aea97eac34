# Two empty arrays in C mark the code that a self-test sums, or start-up copies. No literal may cross them, as none crosses a script's symbol.
. "$(dirname "$0")/common.bash"
for mark in first last; do echo "__attribute__((section(\".text.$mark\"))) const char $mark[0] = {};" > $mark.c; done
for part in before inside after; do
  for n in 1 2; do echo "unsigned $part$n(unsigned x) { return (x + $n) * 0x9e3779b1u ^ 0x7f4a7c15u; }"; done > $part.c
done
cat > main.c <<'X'
extern const char first[], last[];
unsigned before1(unsigned), before2(unsigned), inside1(unsigned), inside2(unsigned), after1(unsigned), after2(unsigned);
volatile unsigned sum;
void _start(void) {
  for (int i = 0; i < last - first; i++) sum += first[i];
  sum = after2(after1(inside2(inside1(before2(before1(sum))))));
}
X
clang-22 $M3 -mcpu=cortex-m0 -c before.c first.c inside.c last.c after.c main.c
for linker in ld.lld-22 consthoist-ld; do $linker before.o first.o inside.o last.o after.o main.o -o $linker.elf; done
crossing() {
  marks=$(llvm-nm-22 "$1" | awk '$3 == "first" || $3 == "last" { print "0x" $1 }')
  llvm-objdump-22 -d "$1" | sed -nE 's/^ *([0-9a-f]+):.*ldr.*\[pc.*@ (0x[0-9a-f]+).*/0x\1 \2/p' | while read -r load word; do
    for mark in $marks; do if (((load < mark) != (word < mark))); then echo $load; fi; done
  done | sort -u | wc -l
}
same "loads whose literal is beyond a mark" "$(crossing ld.lld-22.elf)" "$(crossing consthoist-ld.elf)"
