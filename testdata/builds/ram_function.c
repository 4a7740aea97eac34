// clang-22 --target=riscv32-none-elf -march=rv32imafc -mabi=ilp32f -Os -ffunction-sections -fdata-sections
// A script may put these into RAM, to run while flash is erased. None reads constant data, though
// the second passes the address of some, so none may come to load its floats from a table.
// lacks: flw
#define CURVE(x) ((((((0.0021337f * x - 0.0173311f) * x + 0.0719371f) * x - 0.2113773f) * x + 0.4931177f) * x - 0.9177311f) * x + 1.3371913f)
float ask(const char *);
float curve(float x) { return CURVE(x); }
float asked(void) { float x = ask("x?"); return CURVE(x); }
