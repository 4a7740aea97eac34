; Each constant takes `lui`, `addi` and `fmv`. From a table it takes a short load and a word.
; One or two do not pay for the address of a table.
; options: --no-ram-code
target triple = "riscv32-unknown-elf"

define float @many(float %x) #0 {
  %v0 = fadd float %x, 0x3F617AB180000000 ; moves
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; moves
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; moves
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; moves
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; moves
  ret float %v4
}

define float @few(float %x) #0 {
  %v0 = fadd float %x, 0x3F617AB180000000
  ret float %v0
}

attributes #0 = { nounwind optsize "target-features"="+m,+f,+d,+c" }
