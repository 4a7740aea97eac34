# Behind `cc` or `consthoist-ld`, flip-link still moves the variables to the top of RAM, and pools are shared.
. "$(dirname "$0")/flipped.bash"
export CONSTHOIST_LINKER=flip-link
each_way() {
  flip-link -flavor gnu $LINK "$@" -o "$PWD/plain.elf"
  [ "$(address state plain.elf)" \> 2000f000 ]
  for linker in "consthoist cc flip-link -flavor gnu" "consthoist-ld -flavor gnu" consthoist-ld; do
    $linker $LINK "$@" -o "$PWD/ours.elf" 2> said
    cat said && [ ! -s said ]
    same "the variable" "$(address state plain.elf)" "$(address state ours.elf)"
    smaller "$linker" plain.elf ours.elf
  done
}
each_way
# A pattern with a path makes us link by a copy of the script.
sed -i "s|\*(\.text \.text\.\*)|$PWD/libpooled.a:(.text*) &|" out/link.x
each_way

# A link that overflows is rescued, though flip-link reads the scripts too.
memory $(($(flash plain.elf) - 16))
if flip-link -flavor gnu $LINK -o "$PWD/tight.elf"; then exit 1; fi
consthoist-ld $LINK -o "$PWD/tight.elf" 2> said
cat said && [ "$(cat said)" = "consthoist: $PWD/tight.elf: would not have fitted without consthoist, for lack of 16 bytes in FLASH" ]
same "the variable" "$(address state plain.elf)" "$(address state tight.elf)"
smaller "rescued" plain.elf tight.elf

# Full RAM is no business of ours.
echo 'char buffer[70000];' > buffer.c && $GCC -c buffer.c && memory 64K
if consthoist-ld $LINK "$PWD/buffer.o" -u buffer -o "$PWD/full.elf" 2> said; then exit 1; fi
cat said && grep -q "region 'RAM'" said
same "lines of ours" 0 "$(grep -c consthoist said)"
