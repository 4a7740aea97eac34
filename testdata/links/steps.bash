# Sourced by the cases on side files: `step?.o` and `main.o`, whose shared pools need aliases of static variables.
. "$(dirname "$0")/common.bash"
for n in 1 2 3; do
  echo "static volatile unsigned count$n; void step$n(void) { count$n = (count$n ^ 0x7f4a7c15u) * 0x9e3779b1u + $n; }" > step$n.c
done
echo 'void step1(void), step2(void), step3(void); void _start(void) { step1(); step2(); step3(); }' > main.c
gcc="arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -ffunction-sections -fdata-sections -nostdlib"
$gcc -c step?.c main.c

# The functions of `$1/app.elf` that its map has at another address.
misplaced() {
  llvm-nm-22 $1/app.elf | awk '/ (step.|_start)$/ { print $1, $3 }' | while read -r address name; do
    grep -Eq "^ +0x0*$address +$name\$" $1/app.elf.map || echo $name
  done | xargs
}
