; A switch case and the size of an alloca stay literals, even where a base with their value is at hand.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @beside(i64 %x) {
entry:
  %a = xor i64 %x, 81985529216486895 ; moves
  %b = mul i64 %a, 81985529216486895 ; moves
  switch i64 %b, label %out [
    i64 81985529216486895, label %huge ; stays
  ]
huge:
  %slot = alloca i8, i64 81985529216486895 ; stays
  br label %out
out:
  ret i64 %a
}
