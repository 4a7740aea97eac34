// clang-22 --target=aarch64-none-elf -Os -ffunction-sections -fdata-sections
// Another object has the same constants, and the linker keeps one copy only while they are in a pool.
// options: --no-ram-code
// link: -e curve
#ifdef TWIN
#define curve twin
#endif
double curve(double x) { return (((0.0021337 * x - 0.0173311) * x + 0.0719371) * x - 0.2113773) * x + 0.4931177; }
