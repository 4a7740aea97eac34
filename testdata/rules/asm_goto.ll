; The operands of asm goto stay literals, and a value for a phi over its edge is built above it.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @jump(i64 %x) {
entry:
  %a = xor i64 %x, 81985529216486895 ; moves
  callbr void asm "// $0", "i,!i"(i64 81985529216486895) to label %on [label %out] ; stays
on:
  %b = mul i64 %a, 81985529216486895 ; moves
  br label %out
out:
  %r = phi i64 [ 81985529216486903, %entry ], [ %b, %on ] ; moves
  ret i64 %r
}
