; Lanes of vectors and members of aggregates are never rewritten.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define <2 x i64> @lanes(<2 x i64> %v, i64 %x, ptr %p) {
entry:
  %a = xor <2 x i64> %v, <i64 81985529216486895, i64 81985529216486903> ; stays
  store { i64, [1 x i64] } { i64 81985529216486895, [1 x i64] [i64 81985529216486903] }, ptr %p ; stays
  %s = xor i64 %x, 81985529216486895 ; moves
  %t = mul i64 %s, 81985529216486895 ; moves
  store volatile i64 %t, ptr %p
  ret <2 x i64> %a
}
