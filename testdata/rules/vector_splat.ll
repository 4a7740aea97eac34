; A splat is a vector constant: it is left alone and never mixed with
; the scalar of the same number. The two scalar uses may be shared.
; options: --backend llc
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define <2 x i64> @lanes(<2 x i64> %v, i64 %x, ptr %p) #0 {
entry:
  %a = xor <2 x i64> %v, splat (i64 57721566490153) ; stays
  %b = add <2 x i64> %a, splat (i64 57721566490153) ; stays
  %s = xor i64 %x, 57721566490153
  %t = mul i64 %s, 57721566490153
  store i64 %t, ptr %p
  ret <2 x i64> %b
}

attributes #0 = { nounwind }
