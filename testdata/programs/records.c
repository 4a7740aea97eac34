// Fields far from a pointer, switches on wide values, and strings that one function uses.
#include "runtime/runtime.h"

struct session {
    u8 buffer[600];
    u32 sent, received, lost, window;
    struct {
        u8 state, retries, flags, channel;
        u16 port, checksum;
    } link;
    u8 history[40000];
    u32 opened, closed, failed;
    struct session *next;
};

static struct session sessions[2];

NOINLINE static void count(volatile struct session *s, u32 bytes) {
    s->sent += bytes;
    s->lost ^= bytes;
    s->window = s->received - s->sent;
    s->received += s->lost;
    s->link.state += (u8)bytes;
    s->link.flags ^= s->link.state;
    s->link.channel = s->link.retries++ - s->link.flags;
    s->link.checksum += s->link.port++;
}

NOINLINE static void walk(volatile struct session *s, u32 step) {
    for (; s; s = s->next) {
        s->opened += step;
        s->closed ^= s->opened;
        s->failed += s->closed & 7;
    }
}

NOINLINE static void on_status(u32 status) {
    switch (status) {
    case 0x80045001: report(1); break;
    case 0x80045020: report(opaque(2)); break;
    case 0x80045055: opaque(3); break;
    case 0x80045090: report(status); report(4); break;
    case 0x800450e0: report(opaque(status) + 5); break;
    }
}

NOINLINE static void on_page(u32 page) {
    switch (page) {
    case 0x40011400: report(6); break;
    case 0x40014400: report(opaque(7)); break;
    case 0x40019800: opaque(8); break;
    case 0x40020c00: report(page); report(9); break;
    case 0x40028000: report(opaque(page) + 10); break;
    }
}

NOINLINE static void say(const char *first, const char *second, const char *third) {
    u32 hash = 0;
    while (*first) hash = hash * 31 + (u8)*first++;
    while (*second) hash = hash * 33 + (u8)*second++;
    while (*third) hash = hash * 37 + (u8)*third++;
    report(hash);
}

NOINLINE static void describe(u32 which) {
    say("idle", "listening", "");
    say("open", "half \"closed\"", "back\\slash");
    if (which & 1)
        say("reset", "idle", which & 2 ? "timed out" : "refused");
}

void run(void) {
    struct session *first = &sessions[opaque(0)];
    first->next = &sessions[1];
    for (u32 turn = 0; turn < opaque(256); turn++) {
        count(first + (turn & 1), turn * 2654435761u >> 9);
        walk(first + (turn & 1), turn);
        on_status(0x80045000 + turn);
        // Every other value lies between two pages, where a shift in place of a rotation would match.
        on_page(0x40010000 + turn * 0x200 + (turn & 1));
    }
    for (u32 which = 0; which < opaque(4); which++)
        describe(which);
    for (struct session *s = first; s; s = s->next) {
        report((u64)s->sent << 32 | (s->received + s->window));
        report((u64)s->failed << 32 | (u32)s->link.channel << 16 | s->link.checksum);
    }
}
