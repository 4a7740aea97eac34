volatile unsigned level;
static volatile unsigned calls;
void say(const char *);
unsigned scale(unsigned);

__attribute__((noinline)) unsigned count(void) { return ++calls ^ 0x9e3779b9; }

__attribute__((noinline)) unsigned raise(unsigned by) {
    say("up");
    return level += scale(by) * 0x9e3779b9;
}

__attribute__((noinline)) unsigned lower(unsigned by) {
    say("down");
    return level -= calls * by;
}
