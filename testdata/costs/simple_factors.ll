; llc doubles by an addition, and multiplies literals itself. With fast-math flags it divides by a
; reciprocal, and multiplies out a term of one.
; options: --no-ram-code
target triple = "riscv32-unknown-elf"

declare float @llvm.fmuladd.f32(float, float, float)

define float @f(float %x) #0 {
  %v0 = fadd float %x, 0x3F617AB180000000 ; moves
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; moves
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; moves
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; moves
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; moves
  %twice = fmul float %v4, 2.0 ; stays
  %less = call float @llvm.fmuladd.f32(float %twice, float -1.0, float %x) ; stays
  %known = call float @llvm.fmuladd.f32(float 0x3FF19999A0000000, float 0x4002666660000000, float %less) ; stays
  %part = fdiv arcp float %known, 0x400A666660000000 ; stays
  %more = fadd fast float %part, 1.0 ; stays
  ret float %more
}

attributes #0 = { nounwind optsize "target-features"="+m,+f,+d,+c" }
