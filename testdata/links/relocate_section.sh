# Atmel's and RIOT's scripts call the initial data `.relocate`, which GNU ld takes for relocations by its name. Pools must still be shared.
. "$(dirname "$0")/pooled.bash"
sed -i 's/^  \.data :/  .relocate :/' link.ld
$GCC -c pooled.c
$GCC -T link.ld pooled.o -o plain.elf
consthoist cc $GCC -T link.ld pooled.o -o ours.elf
llvm-readelf-22 -S plain.elf | grep -F .relocate
smaller ".relocate" plain.elf ours.elf
