; A linker script may put any function into RAM, to run while flash cannot be read. So only one that
; already reads constant data gets a table, by a load or through a literal in a constant pool.
; The last five functions here read none. They change only on the word `--no-ram-code`.
target triple = "riscv32-unknown-elf"

@weights = internal constant [2 x float] [float 1.0, float 2.0]

declare float @lookup(ptr)
declare float @narrow(double)

define float @loads(i32 %i) #0 {
  %p = getelementptr float, ptr @weights, i32 %i
  %x = load float, ptr %p
  %v0 = fadd float %x, 0x3F617AB180000000 ; moves
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; moves
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; moves
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; moves
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; moves
  ret float %v4
}

define float @has_pool(i32 %i) #0 {
  %x = call float @narrow(double 0x3FB26A7843DE7C22)
  %v0 = fadd float %x, 0x3F617AB180000000 ; moves
  %v1 = fadd float %v0, 0xBF91BF3E60000000 ; moves
  %v2 = fadd float %v1, 0x3FB26A7840000000 ; moves
  %v3 = fadd float %v2, 0xBFCB0E6940000000 ; moves
  %v4 = fadd float %v3, 0x3FDF8F3D80000000 ; moves
  ret float %v4
}

define float @reads_nothing(float %x) #0 {
  %v0 = fadd float %x, 0x3F617AB180000000
  %v1 = fadd float %v0, 0xBF91BF3E60000000
  %v2 = fadd float %v1, 0x3FB26A7840000000
  %v3 = fadd float %v2, 0xBFCB0E6940000000
  %v4 = fadd float %v3, 0x3FDF8F3D80000000
  ret float %v4
}

define float @passes_address(i32 %i) #0 {
  %x = call float @lookup(ptr @weights)
  %v0 = fadd float %x, 0x3F617AB180000000
  %v1 = fadd float %v0, 0xBF91BF3E60000000
  %v2 = fadd float %v1, 0x3FB26A7840000000
  %v3 = fadd float %v2, 0xBFCB0E6940000000
  %v4 = fadd float %v3, 0x3FDF8F3D80000000
  ret float %v4
}

define float @has_round_literal(double %d) #0 {
  %twice = fdiv double %d, 0.5
  %x = fptrunc double %twice to float
  %v0 = fadd float %x, 0x3F617AB180000000
  %v1 = fadd float %v0, 0xBF91BF3E60000000
  %v2 = fadd float %v1, 0x3FB26A7840000000
  %v3 = fadd float %v2, 0xBFCB0E6940000000
  %v4 = fadd float %v3, 0x3FDF8F3D80000000
  ret float %v4
}

define float @has_dead_literal(double %d) #0 {
  %unused = fmul double %d, 0x3FB26A7843DE7C22
  %x = fptrunc double %d to float
  %v0 = fadd float %x, 0x3F617AB180000000
  %v1 = fadd float %v0, 0xBF91BF3E60000000
  %v2 = fadd float %v1, 0x3FB26A7840000000
  %v3 = fadd float %v2, 0xBFCB0E6940000000
  %v4 = fadd float %v3, 0x3FDF8F3D80000000
  ret float %v4
}

; llc works out this product, and may build the result without a pool.
define float @has_folded_literals(float %y) #0 {
  %d = fmul double 0x3FB26A7843DE7C22, 0x402BCD9E5D4F1A93
  %f = fptrunc double %d to float
  %x = fadd float %y, %f
  %v0 = fadd float %x, 0x3F617AB180000000
  %v1 = fadd float %v0, 0xBF91BF3E60000000
  %v2 = fadd float %v1, 0x3FB26A7840000000
  %v3 = fadd float %v2, 0xBFCB0E6940000000
  %v4 = fadd float %v3, 0x3FDF8F3D80000000
  ret float %v4
}

attributes #0 = { nounwind optsize "target-features"="+m,+f,+d,+c" }
