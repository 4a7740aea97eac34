# An import library of GNU ld lists the symbols of the final image, and none that only we have added.
. "$(dirname "$0")/common.bash"
for n in 1 2 3; do
  echo "static volatile unsigned count$n; void step$n(void) { count$n = (count$n ^ 0x7f4a7c15u) * 0x9e3779b1u + $n; }" > step$n.c
done
echo 'void step1(void), step2(void), step3(void); void _start(void) { step1(); step2(); step3(); }' > main.c
gcc="arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -ffunction-sections -fdata-sections -nostdlib"
$gcc -c step?.c main.c
$gcc step?.o main.o -Wl,--out-implib=plain.lib -o plain.elf && consthoist cc $gcc step?.o main.o -Wl,--out-implib=ours.lib -o ours.elf
names() { llvm-nm-22 -j "$1" | xargs; }
same "symbols" "$(names plain.lib)" "$(names ours.lib)"
steps() { llvm-nm-22 "$1" | while read -r address _ name; do case $name in step*) echo $((0x$address & ~1));; esac; done | xargs; }
offsets() { [ "$(steps $1.lib)" = "$(steps $1.elf)" ] && echo "the image's" || echo others; }
same "addresses" "$(offsets plain)" "$(offsets ours)"
