// Constants in handlers, cleanups and the phis between them, among virtual calls and templates.
#include "runtime/runtime.h"

constexpr u64 KEY = 0x2545f4914f6cdd1d;

struct Fault {
    u64 code;
    virtual u64 weight() const { return (code ^ KEY) * (KEY + 2); }
};

struct Named {
    virtual u64 name() const { return KEY + 40; }
};

struct Overflow : Named, Fault {
    u64 weight() const override { return (code + KEY) ^ (KEY + 6); }
};

template <u64 Tag> struct Guard {
    u64 &stage;
    ~Guard() { report((opaque(stage) ^ Tag) * (Tag + 8)); }
};

NOINLINE static u64 risky(u64 x, u64 salt) {
    if (x % 7 == 3) {
        Overflow overflow;
        overflow.code = salt;
        throw overflow;
    }
    if (x % 7 == 5)
        throw x * salt;
    return x + 1;
}

NOINLINE static u64 attempt(u64 x) {
    static u64 calls = opaque(KEY + 32);
    u64 stage = KEY;
    try {
        Guard<KEY> outer{calls};
        x = risky(x, KEY + 4);
        stage = KEY + 8;
        try {
            Guard<KEY + 16> inner{x};
            x = risky(x, KEY + 12);
            stage = KEY + 16;
            x = risky(x, KEY + 20);
        } catch (u64 thrown) {
            stage ^= thrown * (KEY + 24);
            if (thrown & 2)
                throw;
        }
    } catch (const Fault &fault) {
        u64 (Fault::*volatile weigh)() const = &Fault::weight;
        return (fault.*weigh)() ^ stage;
    } catch (...) {
        return stage * (KEY + 28);
    }
    return stage + x + calls++;
}

void run() {
    for (u64 x = 0; x < opaque(30); x++)
        report(attempt(x));
}
