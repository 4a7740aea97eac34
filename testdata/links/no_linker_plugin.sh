# GCC's LTO without the linker's plugin, as Klipper has it: collect2 compiles, and links a second time. Pools must still be shared.
. "$(dirname "$0")/pooled.bash"
cat > more.c <<'X'
volatile unsigned long long divisor = 7;
unsigned more(unsigned x) { return x * 0x100000001ull / divisor; }
X
lto="$GCC -flto -fwhole-program -fno-use-linker-plugin"
$lto -c pooled.c -o alone.o
$lto -DMORE -c pooled.c more.c
result=0
for inputs in "alone.o" "pooled.o more.o -lgcc"; do
  $lto -T link.ld -Wl,--gc-sections $inputs -o plain.elf
  consthoist cc $lto -T link.ld -Wl,--gc-sections $inputs -o ours.elf
  smaller "$inputs" plain.elf ours.elf || result=1
done
exit $result
