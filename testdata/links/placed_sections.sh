# Functions share in orphan sections, and under SUBALIGN.
. "$(dirname "$0")/idioms.bash"
sed -i 's/\*(.text .text.\*)/*(.text)/' layout.ld
idioms "$(gcc_for m0)" "-Os $SECTIONS"; shrinks
idioms "$(clang_for m3)" "-Os $SECTIONS"; shrinks
sed 's/0x100000 :/& SUBALIGN(16)/' "$testdata/pools/layout.ld" > layout.ld
idioms "$(gcc_for m3)" "-Os $SECTIONS"; shrinks
idioms "$(clang_for m0)" "-Os $SECTIONS"; shrinks
