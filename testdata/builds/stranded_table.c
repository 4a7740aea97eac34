// clang-22 --target=riscv32-none-elf -march=rv32imafc -mabi=ilp32f -Os -ffunction-sections
// All constants share a section. So a linker would keep the table of the function that it drops.
// options: --no-ram-code
// link: --gc-sections -e digit
#ifndef TWIN
static const char digits[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5};
int digit(int place) { return digits[place]; }
float unused(float x) { return (((0.0021337f * x - 0.0173311f) * x + 0.0719371f) * x - 0.2113773f) * x + 0.4931177f; }
#endif
