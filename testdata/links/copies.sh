# A program copies code to RAM in each way that it may, and runs the copy. That needs its literals, and other functions still share.
. "$(dirname "$0")/copying.bash"
write struct <<'X'
APART unsigned copied(unsigned x) { return MIX(x + state); }
FOLLOWING
struct { void *first, *last; } volatile bounds = {copied, following};
unsigned more(unsigned x) { return run(bounds.first, bounds.last, bounds.first, x); }
X
write vector_ops <<'X'
APART unsigned copied(unsigned x) { return MIX(x + state); }
volatile unsigned size = 48;
__attribute__((section(".rodata.vector_ops"))) Function *const volatile ops[] = {copied};
unsigned more(unsigned x) { char *first = (char *)ops[0]; return run(first, first + size, first, x); }
X
write held_across_call <<'X'
unsigned copied(unsigned x);
volatile unsigned size = 48;
static APART unsigned busy(unsigned x) { __asm__ volatile("" ::: "r4", "r5", "r6"); return x; }
static APART unsigned copy(char *first, unsigned x) { return run(first, first + size, first, x); }
unsigned more(unsigned x) {
  register char *first __asm__("r4") = (char *)copied;
  __asm__ volatile("" : "+r"(first));
  x = busy(x);
  __asm__ volatile("" : "+r"(first));
  return copy(first, x);
}
X
write copied <<'X'
APART unsigned copied(unsigned x) { return MIX(x + state); }
X
write labels <<'X'
extern char first[], last[];
APART unsigned before(unsigned x) { __asm__ volatile(".global first\n first:"); return x; }
APART unsigned copied(unsigned x) { return MIX(x + state); }
APART unsigned behind(unsigned x) { __asm__ volatile(".global last\n last:"); return x; }
unsigned more(unsigned x) { return run(first, last, copied, before(behind(x))); }
X
write markers <<'X'
APART void first(void) { __asm__ volatile("nop"); }
APART unsigned helper(unsigned x) { return MIX(x ^ other); }
APART unsigned copied(unsigned x) { return MIX(helper(x) + state); }
APART void last(void) { __asm__ volatile("nop\n nop"); }
unsigned more(unsigned x) { return run(first, last, copied, x); }
X
write fixed_size <<'X'
APART unsigned copied(unsigned x) { return MIX(x + state); }
FOLLOWING
volatile unsigned size = 48;
unsigned more(unsigned x) { return run(copied, (char *)copied + size, copied, x); }
X
write chain <<'X'
APART unsigned third(unsigned x) { return MIX(x ^ other); }
APART unsigned copied(unsigned x);
APART unsigned second(unsigned x) { return third(MIX(x)); }
APART unsigned fourth(unsigned x);
APART unsigned copied(unsigned x) { return fourth(MIX(second(x) + state)); }
APART unsigned fourth(unsigned x) { return MIX(x - other); }
FOLLOWING
unsigned more(unsigned x) { return run(third, following, copied, x); }
X
write wrapper <<'X'
APART unsigned copied(unsigned x) { return MIX(x + state); }
FOLLOWING
volatile unsigned size = 48;
APART unsigned inner(unsigned a, unsigned b, unsigned c, unsigned d, char *f) { return run(f, f + size, f, a + b + c + d); }
APART unsigned outer(unsigned x, Function *f) { return inner(f(x), state, other, x, (char *)f); }
APART Function *chosen(void) { return copied; }
unsigned more(unsigned x) { return outer(x, chosen()); }
X
write endless <<'X'
APART unsigned copied(unsigned x) {
  for (;;) { register unsigned r0 __asm__("r0") = (MIX(x + state) >> 9 & 63) + 2; __asm__ volatile("movs r7, #1\n svc 0" : : "r"(r0) : "memory"); }
}
FOLLOWING
unsigned more(unsigned x) { return run(copied, following, copied, x); }
X
write switch <<'X'
APART unsigned helper(unsigned x) { return MIX(x ^ other); }
APART __attribute__((optimize("O2"))) unsigned copied(unsigned x) {
  switch (x & 7) { case 0: x += state; case 1: x ^= other; case 2: x -= state; case 3: x *= other; case 4: x += other; case 5: x ^= state; }
  return MIX(helper(x));
}
FOLLOWING
unsigned more(unsigned x) { return run(helper, following, copied, x); }
X
write callback <<'X'
APART unsigned copied(unsigned x) { return MIX(x + state); }
FOLLOWING
volatile unsigned size = 48;
APART unsigned place(char *f, unsigned x) { return run(f, f + size, f, x); }
unsigned (*volatile placer)(char *, unsigned) = place;
unsigned more(unsigned x) { return placer((char *)copied, x); }
X
write alias <<'X'
APART unsigned copied(unsigned x) { return MIX(x + state); }
FOLLOWING
extern char code[] __asm__("copied_code"); __asm__(".global copied_code\n .set copied_code, copied");
volatile unsigned size = 48;
unsigned more(unsigned x) { return run(code, code + size, code, x); }
X
write relative <<'X'
APART __attribute__((used)) unsigned copied(unsigned x) { return MIX(x + state); }
FOLLOWING
__asm__(".pushsection .rodata.distance, \"a\"\n .balign 4\n .global distance\n distance: .word copied - .\n .popsection");
extern const int distance;
volatile unsigned size = 48;
unsigned more(unsigned x) { char *f = (char *)&distance + distance; return run(f, f + size, f, x); }
X
write compared_end <<'X'
APART __attribute__((aligned(4))) void first(void) { __asm__ volatile("nop"); }
APART __attribute__((aligned(4), used)) unsigned copied(unsigned x) { return MIX(x + state); }
APART void last(void) { __asm__ volatile("nop\n nop"); }
unsigned more(unsigned x) { char *q = ram; for (volatile char *p = (char *)((unsigned)first & ~1); p < (char *)last; ) *q++ = *p++; return ((Function *)(ram + 5))(x); }
X
write marker_and_size <<'X'
APART __attribute__((aligned(4))) void first(void) { __asm__ volatile("nop"); }
APART __attribute__((aligned(4), used)) unsigned copied(unsigned x) { return MIX(x + state); }
volatile unsigned size = 48;
unsigned more(unsigned x) { return run(first, (char *)first + size, (char *)first + size / 12, x); }
X
write own_argument <<'X'
volatile unsigned size = 128; volatile int depth;
APART unsigned copied(void *self, unsigned x) { if (depth++) return MIX(x + state);
  unsigned from = (unsigned)self & ~3u; for (unsigned i = 0; i < size; i++) ram[i] = ((volatile char *)from)[i];
  return ((unsigned (*)(void *, unsigned))(ram + ((unsigned)self - from)))(0, x) + 1; }
unsigned more(unsigned x) { return copied(copied, x) + 1; }
X

in_one_section() { $CC -fno-function-sections -c "$1.c"; shrinks -DMORE pooled.c copied.c after.c "$1.o"; }
from_archive() { $CC -c "$1.c" after.c; ar rc more.a "$1.o" after.o; shrinks -DMORE pooled.c more.a -Wl,-u,after1; }
with_movt() { ${CC/-mno-movt/} -c "$1.c"; shrinks -DMORE pooled.c "$1.o" after.c; }

for source in struct vector_ops labels markers compared_end marker_and_size fixed_size chain wrapper endless switch callback own_argument alias relative; do
  once copies $source
done
form "gcc-gnu-m0 clang-lld-m4" in_one_section held_across_call
form gcc-gnu-m0 from_archive chain
form gcc-gnu-m4 copies chain -mlong-calls
form "gcc-gnu-m0 clang-lld-m0" copies wrapper -flto
form clang-lld-m0 copies wrapper -fropi
form clang-lld-m4 with_movt wrapper
