; A linker must keep and drop a table with its function, so it joins the function's comdat, and a
; function that can be replaced without one gets none. Nor does code in a section of its own, which
; may run while flash cannot be read.
; options: --no-ram-code
target triple = "riscv32-unknown-elf"

$inline = comdat any
$group = comdat any

define linkonce_odr float @inline(float %x) #0 comdat {
  %v0 = fadd float %x, 0x3F617AB180000000 ; moves
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; moves
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; moves
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; moves
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; moves
  ret float %v4
}

define weak_odr float @member(float %x) #0 comdat($group) {
  %v0 = fadd float %x, 0x3F617AB180000000 ; moves
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; moves
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; moves
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; moves
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; moves
  ret float %v4
}

define weak float @replaceable(float %x) #0 {
  %v0 = fadd float %x, 0x3F617AB180000000 ; stays
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; stays
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; stays
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; stays
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; stays
  ret float %v4
}

define available_externally float @elsewhere(float %x) #0 {
  %v0 = fadd float %x, 0x3F617AB180000000 ; stays
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; stays
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; stays
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; stays
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; stays
  ret float %v4
}

define float @in_ram(float %x) #0 section ".ramfunc" {
  %v0 = fadd float %x, 0x3F617AB180000000 ; stays
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; stays
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; stays
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; stays
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; stays
  ret float %v4
}

attributes #0 = { nounwind optsize "target-features"="+m,+f,+d,+c" }
