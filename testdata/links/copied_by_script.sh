# The linker script tells the program where the code is that it copies to RAM. The copy needs its literals.
. "$(dirname "$0")/copying.bash"
write one <<'X'
APART __attribute__((used)) unsigned copied(unsigned x) { return MIX(x + state); }
extern char loader[];
volatile unsigned size = 48;
unsigned more(unsigned x) { return run(loader, loader + size, loader, x); }
X
write listed <<'X'
APART __attribute__((used)) unsigned copied(unsigned x) { return MIX(x + state); }
extern char *const loaders[];
volatile unsigned size = 48;
unsigned more(unsigned x) { return run(loaders[0], loaders[0] + size, loaders[0], x); }
X
write range <<'X'
extern char first[], last[];
unsigned more(unsigned x) { return run(first, last, first, x); }
X
write inside <<'X'
unsigned inside(unsigned x) { return MIX(x + state); }
X
edited() { sed -i "$2" link.ld; copies "$1"; }
marked() {
  $CC -DMORE -c pooled.c range.c inside.c after.c
  sed -i "s/\*(\.text \.text\.\*)/pooled.o(.text*) . = ALIGN(4); $1 inside.o(.text*) $2 after.o(.text*) &/" link.ld
  shrinks pooled.o range.o inside.o after.o
}

once edited one '$a loader = copied;'
form "$TOOLCHAINS" edited one '$a PROVIDE(loader = copied \& ~1);'
form "$TOOLCHAINS" edited one '$a loader = ABSOLUTE(copied);'
once copies one -Wl,--defsym=loader=copied
once edited listed 's/\*(\.rodata\*)/& . = ALIGN(4); loaders = .; LONG(copied)/'
once marked 'first = .;' 'last = .;'
once marked 'PROVIDE_HIDDEN(first = .);' 'PROVIDE_HIDDEN(last = .);'
form "$TOOLCHAINS" marked 'first = ABSOLUTE(.);' 'last = ABSOLUTE(.);'
