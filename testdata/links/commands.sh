# Whatever else the command asks of the linker, pools are shared.
. "$(dirname "$0")/forms.bash"
echo 'extern volatile unsigned state; static volatile unsigned own; unsigned more(unsigned x) { return x * 0x9e3779b1u + state + own; }' > more.c
echo 'static volatile unsigned own; unsigned spare(unsigned x) { return x * 0x9e3779b1u + own; }' > spare.c
printf '_start\nmore\n' > kept
echo '{ global: _start; local: *; };' > versions
echo 'SECTIONS { .extra : { LONG(1) } } INSERT AFTER .data;' > insert.ld
with() { $CC -DMORE -c pooled.c more.c spare.c; ar rc libmore.a more.o spare.o; shrinks "$@"; }
unscripted() { $CC -DMORE -c pooled.c more.c; link pooled.o more.o "$LIBGCC" "$@"; smaller "$*" plain.elf ours.elf; }
huge() { printf '.section .text.huge,"ax"\n.space 17000000' > huge.s; $CC -c huge.s; sed -i 's/0x10000, LENGTH = 64K/0x10000, LENGTH = 64M/' link.ld; with pooled.o huge.o more.o spare.o; }
for flags in -S -x -X --retain-symbols-file=kept --version-script=versions --exclude-libs=ALL -z,muldefs --dependency-file=deps --warn-unresolved-symbols --no-undefined -z,max-page-size=4096 --gc-sections,-u,spare --export-dynamic --default-script=insert.ld -O2; do
  once with pooled.o spare.o libmore.a -Wl,$flags
done
form "$TOOLCHAINS" with pooled.o more.o more.o -Wl,-z,muldefs
once with pooled.o more.o ./more.o -Wl,-z,muldefs
once with libmore.a pooled.o ./libmore.a -L. -lmore -u spare
once with pooled.o -Wl,--whole-archive libmore.a -Wl,--no-whole-archive libmore.a
once with pooled.o -Wl,-\( libmore.a -Wl,-\)
once unscripted
once unscripted -T insert.ld
once unscripted -Wl,-Ttext=0x80000,-Tdata=0x20000000
once huge
form gcc-gnu-m0 with pooled.o libmore.a -Wl,--long-plt,--stub-group-size=64,--no-merge-exidx-entries,--traditional-format
form gcc-gnu-m0 with pooled.o libmore.a -Wl,--no-keep-memory,--reduce-memory-overheads,--sort-common,--print-output-format
form gcc-gnu-m0 with pooled.o libmore.a -Wl,-static,--build-id=sha1,--orphan-handling=discard
form clang-lld-m0 with pooled.o libmore.a -Wl,--shuffle-sections='*=-1'
form clang-lld-m0 with pooled.o libmore.a -Wl,--enable-non-contiguous-regions
form gcc-gnu-m0 with pooled.o libmore.a -Wl,--enable-non-contiguous-regions
