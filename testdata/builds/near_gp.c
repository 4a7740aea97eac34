// clang-22 --target=riscv32-none-elf -march=rv32imac -Os
// Near `gp` an address takes no instruction, so a base for it only adds code.
// link: -e handle --relax-gp -T near_gp.ld --defsym wake=handle --defsym watch=handle
#ifndef TWIN
int level;
void wake(void), watch(int *);
int handle(int event) {
    switch (event) {
    case 3: return level;
    case 40: level = 0; break;
    case 500: watch(&level); break;
    }
    wake();
    return level;
}
#endif
