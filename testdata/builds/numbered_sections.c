// clang-22 --target=riscv32-none-elf -march=rv32imac -Oz -ffunction-sections -fdata-sections
// The back end merges each pair, and numbers its section on from the names of the strings.
// shrinks
// has: .bss..L_MergedGlobals.4
#define NOINIT __attribute__((section(".noinit")))
static int limit = 5, step = 2, head, tail;
static int boots NOINIT, faults NOINIT;
void say(const char *);
void greet(void) { say("one"); say("two"); say("three"); }
int advance(void) { limit += step++; boots += faults++; head += tail++; return limit + boots + head; }
#define R(offset) (*(volatile unsigned *)(0x40010000 + offset))
void start(void) { R(0x7f8) = 0x12345678; R(0x804) = 0x12345679; R(0xc08) = 0x1234567a; R(0xc0c) = 0x1234567b; R(0xc10) = 0x1234567c; R(0xc14) = 1; R(0xc18) = 2; R(0xc1c) = 3; }
