# Calls from flash to RAM need veneers, which GNU ld puts in another order when a link has an archive's member or LTO. Pools must still be shared.
. "$(dirname "$0")/pooled.bash"
cat > more.c <<'X'
#define FAST(n) __attribute__((noinline, section(".ramfunc"))) unsigned fast##n(unsigned x) { return x * 3 + n; }
FAST(1) FAST(2) FAST(3) FAST(4) FAST(5) FAST(6)
volatile unsigned long long divisor = 7;
unsigned more(unsigned x) { return fast1(fast2(fast3(fast4(fast5(fast6(x)))))) * 0x100000001ull / divisor; }
X
sed -i 's/\*(\.data\*)/*(.ramfunc) &/' link.ld
veneers() { llvm-nm-22 "$1" | grep -c '_veneer$' || true; }
result=0
for lto in -fno-lto -flto; do
  $GCC $lto -DMORE -c pooled.c more.c
  $GCC $lto -T link.ld pooled.o more.o -lgcc -o plain.elf
  consthoist cc $GCC $lto -T link.ld pooled.o more.o -lgcc -o ours.elf
  same "$lto, veneers" "$(veneers plain.elf)" "$(veneers ours.elf)"
  smaller "$lto" plain.elf ours.elf || result=1
done
exit $result
