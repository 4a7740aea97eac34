# What a link meets on Windows and macOS, as far as it can be imitated: odd temporary folders, drives, CRLF, `.exe` and long lines.
. "$(dirname "$0")/forms.bash"
BOTH="gcc-gnu-m0 clang-lld-m4"

temporary_folder() {
  mkdir "$1"; $CC "${@:2}" -c pooled.c
  sed -i 's/\*(\.text \.text\.\*)/pooled.o(.text*) &/' link.ld
  $CC "${@:2}" -T link.ld pooled.o "$LIBGCC" -o plain.elf
  TMPDIR=$PWD/$1 consthoist cc $CC "${@:2}" -T link.ld pooled.o "$LIBGCC" -Wl,-Map=ours.map -o ours.elf
  smaller "$1" plain.elf ours.elf
  lacks consthoist ours.map
  rmdir "$1"
}
compiles_with_odd_folder() {
  mkdir 100%
  TMPDIR=$PWD/100% consthoist cc ${CC/-mno-movt/} -c registers.c -o ours.o 2> said
  cat said; [ ! -s said ]
}
drive() {
  mkdir -p C:/work; $CC -c pooled.c -o C:/work/pooled.o
  shrinks C:/work/pooled.o -Wl,-Map=app.map
  grep ' C:/work/pooled.o' app.map
  lacks drive- app.map
}
# The linker, under a name of Windows, ends the lines of its map and its output with CRLF, as the script does.
crlf() {
  $CC -c pooled.c; ar rc libpooled.a pooled.o; sed -i 's/$/\r/' link.ld
  cat > "$1.exe" <<X
#!/bin/bash
set -eo pipefail
$1 "\$@" | sed 's/\$/\r/'
for word; do case \$word in -*Map=*) sed -i 's/\$/\r/' "\${word#*=}" ;; esac; done
X
  chmod +x "$1.exe"; CC=./$1.exe
  shrinks -u _start libpooled.a -Map=app.map --cref --print-memory-usage
  grep "FLASH: *$(flash ours.elf) B" ours.txt
  lacks consthoist app.map
  [ "$(grep -c $'\r$' app.map)" = "$(wc -l < app.map)" ]
  shrinks -u _start libpooled.a -M
  grep -i "$(llvm-nm-22 ours.elf | sed -n 's/^0*\(.*\). T step6/\1/p').* step6" ours.txt
}
ir_with_crlf() {
  mkdir bin; ln -s "$(command -v llvm-as-22)" bin/llvm-as
  printf '#!/bin/sh\nllvm-dis-22 "$@" | sed "s/$/\\r/"' > bin/llvm-dis; chmod +x bin/llvm-dis
  CC="${CC/-mno-movt/} -flto" OPTIONS="--llvm-bin bin --no-shared-pools"
  $CC -c pooled.c registers.c
  shrinks pooled.o registers.o -Wl,-u,registers
}
windows_quoting() {
  $CC -c pooled.c -o 'my\pooled.o'; printf '%s\r\n' '"my\pooled.o"' > arguments
  CC=ld.lld-22 shrinks --rsp-quoting=windows @arguments
}
long_line() {
  local deep=$(printf 'folder%.0s' {1..30}); mkdir $deep; touch empty.c; $CC "$@" -c pooled.c empty.c
  for number in {1..400}; do cp empty.o $deep/$number.o; done
  ls $deep/*.o pooled.o > objects
  shrinks "$@" @objects
}
# Messages are held back during a link, and must keep their colours for a terminal.
colours() {
  $CC -c pooled.c
  TERM=xterm script -qec "consthoist cc $CC -T link.ld pooled.o -Wl,-e,nowhere -o ours.elf" /dev/null > ours.txt < /dev/null
  TERM=xterm script -qec "$CC -T link.ld pooled.o -Wl,-e,nowhere -o plain.elf" /dev/null > plain.txt < /dev/null
  grep -q $'\e' plain.txt; cmp plain.txt ours.txt
}

for name in 'my temp' '100%' 'a[1],"b"'; do
  form "$BOTH" temporary_folder "$name"
  form "$BOTH" temporary_folder "$name" -flto
done
form clang-lld-m4 compiles_with_odd_folder
form "$BOTH" drive
form gcc-gnu-m0 crlf arm-none-eabi-ld
form gcc-gnu-m0 crlf ld.lld-22
form clang-lld-m4 ir_with_crlf
form clang-lld-m4 windows_quoting
form "$BOTH" long_line
form gcc-gnu-m0 long_line -flto
form clang-lld-m4 colours
