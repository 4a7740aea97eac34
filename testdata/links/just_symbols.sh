# `-R` and `--just-symbols` take addresses from a boot loader, and no code. Its weak `hook` comes first and so counts. Pools must still be shared.
. "$(dirname "$0")/pooled.bash"
hook='__attribute__((weak)) unsigned hook(unsigned x) { return x + 1; }'
echo "$hook const unsigned boot_version = 7;" > boot.c
echo "$hook extern const unsigned boot_version; unsigned more(unsigned x) { return x + (unsigned)&boot_version; }" > more.c
$GCC -DMORE -c pooled.c more.c boot.c
$GCC boot.o -Wl,-Ttext=0x8000,-e,hook -o boot.elf
hook() { llvm-nm-22 "$1" | grep ' hook$'; }
result=0
for option in -R,boot.elf --just-symbols=boot.elf --just-symbols=boot.o; do
  $GCC -T link.ld -Wl,$option pooled.o more.o -o plain.elf
  consthoist cc $GCC -T link.ld -Wl,$option pooled.o more.o -o ours.elf
  same "$option, hook" "$(hook plain.elf)" "$(hook ours.elf)"
  smaller "$option" plain.elf ours.elf || result=1
done
exit $result
