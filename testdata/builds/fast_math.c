// clang-22 --target=thumbv7em-none-eabihf -mcpu=cortex-m4 -Os -ffast-math
// The ABI tags are those of the plain compile, which a linker compares with those of other objects.
// shrinks
void start(void) { for (int i = 0; i < 3; i++) *(volatile int *)(0x40021018 + 0x404 * i) = i; }
float mean(float a, float b) { return (a + b) / 2; }
