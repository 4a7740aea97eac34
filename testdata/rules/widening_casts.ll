; A constant behind zext, sext or trunc is shared at the width of its literal.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

declare void @emit(i128, i128, i64)

define void @widths() {
entry:
  %zero = zext i64 -81985529216486895 to i128
  %sign = sext i64 -81985529216486903 to i128
  call void @emit(i128 %zero, i128 %sign, i64 -81985529216486911)
  ret void
}
