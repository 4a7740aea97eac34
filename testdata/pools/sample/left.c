// With right.c, the source of the files here. `just pool-sample` makes them anew.
extern volatile unsigned level;
unsigned count(void), raise(unsigned), lower(unsigned);
unsigned (*const volatile actions[])(unsigned) = {raise, lower};

__attribute__((noinline)) void say(const char *text) { level = *text; }

__attribute__((noinline)) unsigned scale(unsigned x) { return (unsigned)(x * 1.2345f) + level; }

void _start(void) {
    for (;;) say(actions[count() % 2](level) == 0x9e3779b9 ? "up" : "even");
}
