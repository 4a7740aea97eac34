// clang-22 --target=riscv32-none-elf -march=rv32imafc -mabi=ilp32f -Os -ffast-math
// The constants come from a table, with fast math too.
// options: --no-ram-code
// shrinks
// lacks: fmv.w.x
float curve(float x) { return ((((((0.0021337f * x - 0.0173311f) * x + 0.0719371f) * x - 0.2113773f) * x + 0.4931177f) * x - 0.9177311f) * x + 1.3371913f); }
