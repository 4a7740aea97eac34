; The switch reaches the join three times from one block.
; All three phi entries for that block name one and the same value.
; options: --backend llc
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @classify(i32 %k, i64 %x) #0 {
entry:
  %s = xor i64 %x, 340282366920901
  switch i32 %k, label %other [
    i32 3, label %join
    i32 17, label %join
    i32 90, label %join
  ]
other:
  %t = mul i64 %s, 340282366920901
  br label %join
join:
  %r = phi i64 [ 340282366920933, %entry ], [ 340282366920933, %entry ], [ 340282366920933, %entry ], [ %t, %other ]
  ret i64 %r
}

attributes #0 = { nounwind }
