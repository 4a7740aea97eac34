// clang-22 --target=thumbv7m-none-eabi -Os -ffunction-sections -fdata-sections
// Another object holds the same strings, and the linker keeps one copy only while they are mergeable.
// link: -e report --defsym trace=report
#ifdef TWIN
#define report twin
#endif
void trace(const char *, int);
void report(int port) {
    trace("link is down, waiting for a carrier", port);
    trace("link is up, negotiating the speed", port);
    trace("no lease was offered, asking again", port);
    trace("the gateway does not answer", port);
    trace("falling back to a static address", port);
}
