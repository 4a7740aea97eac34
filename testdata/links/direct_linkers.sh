# `consthoist cc` goes before a linker of any name, which stays the linker.
. "$(dirname "$0")/pooled.bash"
$GCC -c pooled.c
mkdir bin && ln -s "$(command -v arm-none-eabi-ld)" bin/arm-acme-eabi-ld.bfd-2.40
for linker in arm-none-eabi-ld bin/arm-acme-eabi-ld.bfd-2.40 ld.lld-14 ld.lld-22 "lld-22 -flavor gnu"; do
  $linker -T link.ld pooled.o -Map plain.map -o plain.elf
  consthoist cc $linker -T link.ld pooled.o -Map ours.map -o ours.elf 2> said
  [ ! -s said ]
  same "the map's heading" "$(head -2 plain.map | cut -c 1-16)" "$(head -2 ours.map | cut -c 1-16)"
  smaller "$linker" plain.elf ours.elf
done

# A question is no link, even beside an image with the default name.
cp plain.elf a.out
same "version" "$(arm-none-eabi-ld -v 2>&1)" "$(consthoist cc arm-none-eabi-ld -v 2>&1)"
cmp plain.elf a.out

# `consthoist-ld` says so if it has to guess the linker, and gives GNU ld no flavor.
consthoist-ld -T link.ld pooled.o -o ours.elf 2> said
grep 'linking with .*lld.*CONSTHOIST_LINKER' said
CONSTHOIST_LINKER=arm-none-eabi-ld consthoist-ld -flavor gnu -T link.ld pooled.o -o ours.elf 2> said
[ ! -s said ]
smaller "with a flavor" plain.elf ours.elf
