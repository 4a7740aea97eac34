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
