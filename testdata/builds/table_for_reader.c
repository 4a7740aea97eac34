// clang-22 --target=riscv32-none-elf -march=rv32imafc -mabi=ilp32f -Os -ffunction-sections -fdata-sections
// This reads constant data as it is, so it may read a table too.
// shrinks
// lacks: fmv.w.x
static const float points[] = {0.5f, 1.5f, 4.5f, 9.5f};
float curve(int at) {
  float x = points[at];
  return (((((0.0021337f * x - 0.0173311f) * x + 0.0719371f) * x - 0.2113773f) * x + 0.4931177f) * x - 0.9177311f) * x + 1.3371913f;
}
