; A module with typed pointers cannot say `ptr`, and gets no table.
; llvm: 14
; options: --no-ram-code
target triple = "riscv32-unknown-elf"

declare void @take(float*)

define float @f(float %x) #0 {
  %v0 = fadd float %x, 0x3F617AB180000000 ; stays
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; stays
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; stays
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; stays
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; stays
  ret float %v4
}

attributes #0 = { nounwind optsize "target-features"="+m,+f,+d,+c" }
