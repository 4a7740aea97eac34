# A retained variable, which Rust's `#[used]` makes, gives LTO's object another OS/ABI than the image. Constants must be hoisted all the same.
. "$(dirname "$0")/common.bash"
cat > main.c <<'X'
#include "quit.h"
__attribute__((used, retain)) static const char version[] = "1.0";
void _start(void) { registers(); quit(7); }
X
clang-22 $M3 -flto -c main.c registers.c
ld.lld-22 --gc-sections main.o registers.o -o plain.elf
consthoist-ld --gc-sections main.o registers.o -o ours.elf
names() { llvm-nm-22 -j "$1" | grep -v '^\.L' | xargs; }
same "symbols" "$(names plain.elf)" "$(names ours.elf)"
same "status" "$(status plain.elf)" "$(status ours.elf)"
echo "flash: plain $(flash plain.elf), ours $(flash ours.elf)"
[ "$(flash ours.elf)" -lt "$(flash plain.elf)" ]
