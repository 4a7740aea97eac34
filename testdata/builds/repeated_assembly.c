// clang-22 --target=arm-none-eabi -mcpu=cortex-m4 -Os
// LLVM writes down the order of the uses of inline assembly, in a form that it cannot read.
// shrinks
extern volatile unsigned head, tail;
#define LOCK() __asm__ volatile("cpsid i" ::: "memory")
static __attribute__((noinline)) void reset(void) { LOCK(); head = tail = 0; }
void flush(void) { reset(); LOCK(); }
void step(int n) { LOCK(); if (n) reset(); head++; }
void stop(int n) { LOCK(); if (n) reset(); tail++; }
