; No kind of division loses its constant divisor, even when a base for it is at hand.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @divide(i64 %x) {
entry:
  %a = xor i64 %x, 81985529216486895 ; moves
  %b = udiv i64 %a, 81985529216486895 ; stays
  %c = sdiv i64 %a, 81985529216486895 ; stays
  %d = urem i64 %b, 81985529216486895 ; stays
  %e = srem i64 %c, 81985529216486895 ; stays
  %f = mul i64 %d, 81985529216486895 ; moves
  %r = or i64 %e, %f
  ret i64 %r
}
