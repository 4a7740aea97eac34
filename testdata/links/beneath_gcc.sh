# GCC finds `consthoist-ld` in the place of its `ld`. GCC's own linker must still link, and the image be shrunk just once.
. "$(dirname "$0")/pooled.bash"
mkdir bin && ln -s "$(command -v consthoist-ld)" bin/ld
echo '-T link.ld -o ours.elf' > arguments
for flags in "" -flto "-flto -g -Wl,--gc-sections" "-flto=2 -flto-partition=max"; do
  $GCC $flags -c pooled.c
  $GCC $flags -T link.ld pooled.o -o plain.elf
  for launcher in "" "consthoist cc" "consthoist cc consthoist cc"; do
    for inputs in pooled.o pooled.c; do
      rm -f ours.elf log
      CONSTHOIST_LOG=$PWD/log COMPILER_PATH=$PWD/bin $launcher $GCC $flags $inputs @arguments -Wl,-Map=ours.map 2> said
      cat said && [ ! -s said ]
      same "links in the log" 1 "$(grep -c ^link log)"
      grep -q '^Linker script and memory map' ours.map
      smaller "$launcher $flags $inputs" plain.elf ours.elf
    done
  done
done
