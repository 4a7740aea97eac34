# The script discards `.ARM.attributes`, so only the objects say that this is for Cortex-M. Pools must still be shared.
. "$(dirname "$0")/pooled.bash"
sed -i 's/\*(\.ARM\.exidx\*)/& *(.ARM.attributes)/' link.ld
$GCC -c pooled.c
$GCC -T link.ld pooled.o -o plain.elf
consthoist cc $GCC -T link.ld pooled.o -o ours.elf
smaller "no attributes" plain.elf ours.elf
