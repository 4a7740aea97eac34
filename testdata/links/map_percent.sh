# With `-Map=%.map`, GNU ld names the map after the output. That map must describe the final image.
. "$(dirname "$0")/common.bash"
for n in 1 2 3; do
  echo "static volatile unsigned count$n; void step$n(void) { count$n = (count$n ^ 0x7f4a7c15u) * 0x9e3779b1u + $n; }" > step$n.c
done
echo 'void step1(void), step2(void), step3(void); void _start(void) { step1(); step2(); step3(); }' > main.c
gcc="arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -ffunction-sections -fdata-sections -nostdlib"
$gcc -c step?.c main.c
mkdir plain ours
$gcc step?.o main.o -Wl,-Map=%.map -o plain/app.elf && consthoist cc $gcc step?.o main.o -Wl,-Map=%.map -o ours/app.elf
same "files" "$(ls plain | xargs)" "$(ls ours | xargs)"
misplaced() {
  llvm-nm-22 $1/app.elf | awk '/ (step.|_start)$/ { print $1, $3 }' | while read -r address name; do
    grep -Eq "^ +0x0*$address +$name\$" $1/app.elf.map || echo $name
  done | xargs
}
same "functions that the map has elsewhere than the image" "$(misplaced plain)" "$(misplaced ours)"
