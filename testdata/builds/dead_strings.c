// clang-22 --target=thumbv7m-none-eabi -Os -ffunction-sections
// The strings of a function that the linker drops must not stay on with a table that it keeps.
// link: --gc-sections -e days --defsym trace=days
#ifndef TWIN
void trace(const char *);
void usage(void) {
    trace("get: prints the date");
    trace("set: changes the date");
    trace("tick: waits for a second");
    trace("drift: shows the error");
    trace("trim: corrects the error");
    trace("quit: leaves the shell");
}
const char lengths[6] = {31, 28, 31, 30, 31, 30};
int days(int month) { return lengths[month]; }
#endif
