# Beneath GCC's driver, the code of LTO is generated only once, and an error in it reads as it does without us.
. "$(dirname "$0")/pooled.bash"
mkdir counting ours && ln -s "$(command -v consthoist-ld)" ours/ld
cat > counting/as <<'X'
#!/bin/sh
echo run >> "$RUNS"
exec arm-none-eabi-as "$@"
X
chmod +x counting/as
link() { RUNS=$PWD/$1.runs COMPILER_PATH=$PWD/$1:$PWD/counting $GCC -flto -T link.ld "${@:2}" -o $1.elf; }

for flags in "" "-g -flto-partition=max" -save-temps; do
  rm -f ./*.runs
  $GCC -flto $flags -c pooled.c
  link plain $flags pooled.o
  link ours $flags pooled.o
  smaller "$flags" plain.elf ours.elf
  same "runs of the assembler" "$(wc -l < plain.runs)" "$(wc -l < ours.runs)"
done

echo 'void never(void) __attribute__((error("too late"))); void _start(void) { never(); }' > wrong.c
$GCC -flto -c wrong.c
for who in plain ours; do
  if link $who wrong.o 2> $who.err; then echo "$who: the link has not failed"; exit 1; fi
done
grep -q 'too late' plain.err
diff plain.err ours.err
