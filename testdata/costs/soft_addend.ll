; Without hardware, each of these is two calls. A loaded addend would wait in saved registers through the
; first, while a literal is built just before the second.
; options: --no-ram-code
target triple = "riscv32-unknown-elf"

declare double @llvm.fmuladd.f64(double, double, double)

define double @f(double %x) nounwind optsize "target-features"="+m,+c" {
  %v0 = call double @llvm.fmuladd.f64(double %x, double %x, double 0x3DE5D93A5ACFD57C)
  %v1 = call double @llvm.fmuladd.f64(double %x, double %v0, double 0xBE5AE5E68A2B9CEB)
  %v2 = call double @llvm.fmuladd.f64(double %x, double %v1, double 0x3EC71DE357B1FE7D)
  %v3 = call double @llvm.fmuladd.f64(double %x, double %v2, double 0xBF2A01A019C161D5)
  %v4 = call double @llvm.fmuladd.f64(double %x, double %v3, double 0x3F8111111110F8A6)
  %v5 = call double @llvm.fmuladd.f64(double %x, double %v4, double 0xBFC5555555555549)
  ret double %v5
}
