// Each function whose name starts with `keeps_` must keep its pool, though its neighbours hold the same words.
// One that starts with `copied_` may shrink, but a copy of it must still run.
#include <string.h>

#include "../programs/runtime/runtime.h"

static volatile u32 seed = 7;
#define MIX(x) (((x) ^ 0x9e3779b9) * 0x85ebca6b + seed)
#define NEIGHBOUR(name) NOINLINE u32 name(u32 x) { return MIX(x + __LINE__); }
typedef u32 Function(u32);

NEIGHBOUR(first)

// It calls nothing and its address is taken, so it can be copied and run.
NOINLINE u32 copied_leaf(u32 x) { return MIX(x); }

NEIGHBOUR(second)

// So can a function together with those that it calls.
u32 copied_callee(u32 x);
NOINLINE u32 copied_caller(u32 x) { return MIX(copied_callee(x)); }
NOINLINE u32 copied_callee(u32 x) { return MIX(x * 3); }

NEIGHBOUR(third)

NOINLINE __attribute__((section(".boot"))) u32 keeps_named(u32 x) { return MIX(x * 5); }

// The script puts symbols around these two, so they may share only with each other.
NEIGHBOUR(before_range)
NEIGHBOUR(in_range_first)
NEIGHBOUR(in_range_second)
extern char __range_start[], __range_end[];

NOINLINE __attribute__((aligned(32))) u32 aligned(u32 x) { return MIX(x * 9); }

// These have the same instructions, and differ only in their pools.
static volatile u32 red = 1, green = 2, blue = 3, black = 4;
#define GETTER(name) NOINLINE u32 get_##name(void) { return name; }
GETTER(red) GETTER(green) GETTER(blue) GETTER(black)

// The only reference to `later` is a word that may well go behind `later` itself.
static u32 later(u32 x);
NOINLINE Function *choose(void) { return later; }
static NOINLINE u32 later(u32 x) { return first(MIX(x)); }

NOINLINE u32 table(u32 x) {
    switch (x) {
    case 0: return first(x);
    case 1: return second(x) + 1;
    case 2: return third(x) * 3;
    case 3: return MIX(x);
    case 4: return get_red() - x;
    case 5: return first(x) ^ second(x);
    case 6: return x << 3;
    }
    return 0x12345678;
}

NOINLINE float scale(float x) { return x * 1.2345f + 6.789f; }
NOINLINE float unscale(float x) { return (x - 6.789f) / 1.2345f; }

u32 keeps_computed(void), keeps_string(void), keeps_label(void), keeps_half(void), keeps_unread(void);
extern const u32 label_in_pool;

// Copies so many `bytes` from `start` to RAM, and returns where `function` is then.
static Function *copy(address start, address bytes, Function *function) {
    address shift = DEVICE - (start & ~7u);
    memcpy((void *)((start & ~1u) + shift), (void *)(start & ~1u), bytes);
    return (Function *)((address)function + shift);
}

void run(void) {
    report(copy((address)copied_leaf, (address)second - (address)copied_leaf, copied_leaf)(1));
    report(copy((address)copied_caller, (address)third - (address)copied_caller, copied_caller)(2));
    report(keeps_named(3) + before_range(4) + in_range_first(5) + in_range_second(6) + aligned(7));
    report((address)aligned % 32 + (__range_end > __range_start));
    report(get_red() + 10 * get_green() + 100 * get_blue() + 1000 * get_black());
    report(choose()(8));
    for (u32 x = 0; x < 8; x++) report(table(opaque(x)));
    report((u32)(unscale(scale(opaque(1000))) + 0.5f));
    report(keeps_computed() + keeps_string() + keeps_label() + label_in_pool + keeps_half() + keeps_unread());
}
