// clang-22 --target=arm-none-eabi -mcpu=cortex-m4 -Oz -ffunction-sections -fdata-sections
// Under -Oz llc puts these behind one base already.
static unsigned head, tail, count, peak, drops;
unsigned stats(void) { return head + tail + count + peak + drops; }
void reset(void) { head = tail = count = peak = drops = 0; }
void step(volatile unsigned *r) {
  if (*r & 1) { count++; head++; }
  if (*r & 2) { count--; tail++; }
  if (*r & 4) { drops++; peak = count; }
  if (*r & 8) { head = tail; drops = 0; }
  if (*r & 16) { peak = 0; count = 0; }
}
