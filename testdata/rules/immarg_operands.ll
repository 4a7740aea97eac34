; The id of each stackmap is an immarg operand and stays a literal,
; even when the same number is shared between the xor and the and.
; options: --backend llc
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

declare void @llvm.experimental.stackmap(i64, i32, ...)

define i64 @mark(i64 %x, i64 %y) #0 {
entry:
  %a = xor i64 %x, 91827364554637
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 91827364554637, i32 0, i64 %a) ; stays
  %b = and i64 %y, 91827364554645
  call void (i64, i32, ...) @llvm.experimental.stackmap(i64 91827364554645, i32 0, i64 %b) ; stays
  %r = mul i64 %a, %b
  ret i64 %r
}

attributes #0 = { nounwind }
