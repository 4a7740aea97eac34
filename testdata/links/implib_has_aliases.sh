# An import library of GNU ld lists the symbols of the final image, and none that only we have added.
. "$(dirname "$0")/steps.bash"
$gcc step?.o main.o -Wl,--out-implib=plain.lib -o plain.elf && consthoist cc $gcc step?.o main.o -Wl,--out-implib=ours.lib -o ours.elf
names() { llvm-nm-22 -j "$1" | xargs; }
same "symbols" "$(names plain.lib)" "$(names ours.lib)"
steps() { llvm-nm-22 "$1" | while read -r address _ name; do case $name in step*) echo $((0x$address & ~1));; esac; done | xargs; }
offsets() { [ "$(steps $1.lib)" = "$(steps $1.elf)" ] && echo "the image's" || echo others; }
same "addresses" "$(offsets plain)" "$(offsets ours)"
