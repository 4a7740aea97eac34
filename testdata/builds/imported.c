// clang-22 --target=thumbv7-windows-msvc -Os -mno-incremental-linker-compatible
// Windows on Arm reaches an import through `movw` and `movt`. A literal pool would lose the indirection.
// has: __imp_width
__declspec(dllimport) extern int width, height, depth;
__declspec(dllimport) int scale(int);
int volume(void) { return scale(width) * height * depth; }
