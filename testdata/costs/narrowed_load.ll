; The factor ends in 24 zeros, so the top three bytes of each load do not matter. RISC-V loads
; unaligned words a byte at a time, and skips those only if it can see the factor. AArch64 has no such gain.
; options: --target riscv64
; options: --target aarch64
target triple = "riscv64-unknown-linux-gnu"

define i64 @hash(ptr %p, ptr %q, i1 %c) #0 {
entry:
  br i1 %c, label %left, label %right
left:
  %x = load i64, ptr %p, align 1
  %a = mul i64 %x, 6502237858735063040
  %hash_a = lshr i64 %a, 52
  ret i64 %hash_a
right:
  %y = load i64, ptr %q, align 1
  %b = mul i64 %y, 6502237858735063040
  %hash_b = lshr i64 %b, 50
  ret i64 %hash_b
}

attributes #0 = { nounwind optsize "target-features"="+m,+a,+c" }
