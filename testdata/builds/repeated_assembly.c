// clang-22 --target=arm-none-eabi -mcpu=cortex-m4 -Os
// LLVM writes down the order of the uses of inline assembly, in a form that it cannot read.
// shrinks
extern volatile unsigned head, tail;
static inline void lock(void) { __asm__ volatile("cpsid i" ::: "memory"); }
static inline void reset(void) { lock(); head = tail = 0; }
void flush(void) { reset(); }
void step(int n) { if (n) reset(); lock(); head++; }
void stop(int n) { lock(); if (n) reset(); tail++; }
