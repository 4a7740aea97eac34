# A helper without literals and its caller are copied to the start of an aligned buffer. That works while the helper is aligned as it was.
. "$(dirname "$0")/copying.bash"
write aligned <<'X'
APART unsigned before(unsigned x) { x = MIX(x + state) ^ other; __asm__ volatile(PADDING); return x; }
APART unsigned helper(unsigned x) { return x * x + 3; }
APART unsigned copied(unsigned x) { return MIX(helper(x) + state); }
FOLLOWING
unsigned more(unsigned x) {
  unsigned first = (unsigned)helper & ~1u;
  for (unsigned i = 0; i < (unsigned)following - first; i++) ram[i] = ((volatile char *)first)[i];
  return ((Function *)(ram + ((unsigned)copied - first)))(before(x));
}
X
for padding in '""' '"nop"'; do form "$TOOLCHAINS" copies aligned "-DPADDING=$padding"; done
