; A name that only starts like a base's does not make the function count as hoisted.
target triple = "aarch64-unknown-linux-gnu"

@g = global i64 0

define void @f(i64 %x) {
  %constant = bitcast ptr @g to ptr ; stays
  %a = xor i64 %x, 81985529216486895 ; moves
  %b = mul i64 %a, 81985529216486903 ; moves
  store i64 %b, ptr %constant
  ret void
}
