; A uselistorder directive counts the uses of a value, so no operand of the module may change.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @ordered(i64 %x) {
entry:
  %a = xor i64 %x, 81985529216486895 ; stays
  %b = mul i64 %x, 81985529216486903 ; stays
  %r = add i64 %a, %b
  ret i64 %r
  uselistorder i64 %x, { 1, 0 }
}
