// clang-22 --target=arm-none-eabi -mcpu=cortex-m4 -Os -ffunction-sections -fdata-sections
// The tests become switches on wide cases.
// shrinks
#define P(n) ((volatile unsigned *)(0x48020000u + (n) * 0x400u))
void setup(volatile unsigned *p, unsigned a, unsigned b) {
  if (p == P(1) || p == P(2) || p == P(4) || p == P(7) || p == P(9) || p == P(64)) p[1] = a;
  if (p == P(1) || p == P(3) || p == P(5) || p == P(7) || p == P(12) || p == P(64) || p == P(65)) p[2] = b;
}
