# Code that is built or linked in a less common way does not keep the rest from sharing.
. "$(dirname "$0")/forms.bash"
echo 'extern volatile unsigned state; unsigned more(unsigned x) { return x * 0x9e3779b1u + state; }' > more.c
with_more() { echo "extern volatile unsigned state, other;
$1" > more.c; $CC -DMORE -c pooled.c; $CC -c more.c "${@:2}"; }
built() { $CC -DMORE -c pooled.c more.c "$@"; shrinks pooled.o more.o "$@"; }
# Only a function that never runs is built so.
in_part() { with_more 'unsigned spare(unsigned x) { return x * 0x9e3779b1u + state; }' "$@"; $CC -c pooled.c; shrinks more.o pooled.o; }
far() {
  with_more '#define FAR(n) __attribute__((noinline, section(".data.code"))) unsigned far##n(unsigned x)
    void step1(void); FAR(1) { step1(); return x * 0x9e3779b1u; } FAR(2) { step1(); return far1(x); }
    __attribute__((noinline)) unsigned tail(unsigned x) { return far2(x * 0x9e3779b1u + state); }
    unsigned more(unsigned x) { return far1(tail(x)) + other; }' 2> /dev/null
  sed -i 's/\*(\.data\*)/*(.data.code) &/; s/^SECTIONS/PHDRS { code PT_LOAD FLAGS(5); all PT_LOAD FLAGS(7); } &/; s/} > FLASH$/& :code/; s/AT> FLASH/& :all/' link.ld
  shrinks pooled.o more.o "$@"
}
thread_local() {
  with_more '__thread unsigned mine = 5, zero; unsigned peek(void) { return mine * 0x9e3779b1u + zero; } unsigned poke(void) { return mine++ * 0x9e3779b1u; }
    void __aeabi_read_tp(void) {} void __tls_get_addr(void) {} unsigned more(unsigned x) { return x + state; }' "$@"
  sed -i 's/^  \.bss/  .tdata : { *(.tdata*) } > RAM AT> FLASH .tbss : { *(.tbss*) } > RAM\n&/' link.ld
  shrinks pooled.o more.o
}
wrapped() {
  with_more 'unsigned __real_more(unsigned); unsigned __wrap_more(unsigned x) { return __real_more(x * 0x9e3779b1u) + state; }
    unsigned more(unsigned x) { return x * 0x9e3779b1u + other; }'
  shrinks pooled.o more.o -Wl,--wrap=more "$@"
}
folded() {
  with_more '#define TWIN(n, k) __attribute__((noinline)) unsigned twin##n(unsigned x) { return x * k + state; }
    TWIN(1, 0x9e3779b1u) TWIN(2, 0x9e3779b1u) TWIN(3, 0x7f4a7c15u) TWIN(4, 0x12345677u) unsigned more(unsigned x) { return twin1(twin2(twin3(twin4(x)))); }'
  shrinks pooled.o more.o -Wl,--icf=$1
}
unwind_frames() {
  printf '.cfi_sections .eh_frame\n.thumb\nby_hand: .cfi_startproc\n bx lr\n.cfi_endproc\n' > by_hand.s
  sed -i 's/\*(\.rodata\*)/& KEEP(*(.eh_frame*))/' link.ld
  $CC -c pooled.c by_hand.s; shrinks pooled.o by_hand.o
}
common() { with_more 'unsigned a, b; __attribute__((weak)) extern void absent(void); extern char gone[] __attribute__((weak));
  unsigned more(unsigned x) { if (absent) absent(); return a++ + b + (unsigned)gone + x * 0x9e3779b1u; }' -fcommon; shrinks pooled.o more.o; }

form "$TOOLCHAINS" far
once far -Wl,--pic-veneer
once thread_local
once thread_local -ftls-model=initial-exec -fpic
once thread_local -fpic
once wrapped
form "$TOOLCHAINS" unwind_frames
once common
form "clang-lld-m0 gcc-lld-m4" folded all
form clang-lld-m4 folded safe
once in_part -fpic
form "clang-lld-m0 clang-gnu-m4" built -fropi
form "clang-lld-m0 clang-lld-m4" in_part -fropi -frwpi
form "gcc-gnu-m0 gcc-gnu-m4" in_part -fpic -msingle-pic-base -mno-pic-data-is-text-relative
once built -O0 -g3
once built -g -Wl,--compress-debug-sections=zlib
form "clang-lld-m0" built -fstack-size-section
form "clang-lld-m0" built -fno-unique-section-names
form "clang14-lld-m0" built -g
form "gcc-gnu-m4" built -Wl,--fix-stm32l4xx-629360
