; The operand is a sum that nobody has folded. The checker knows its value, and must still follow the
; switch to the same case.
target triple = "aarch64-unknown-linux-gnu"

define void @dispatch(ptr %p) nounwind optsize {
entry:
  %k = add i32 1073846000, 272
  switch i32 %k, label %out [ ; moves
    i32 1073812480, label %c0
    i32 1073824768, label %c1
    i32 1073846272, label %c2
    i32 1073875968, label %c3
    i32 1073905664, label %c4
  ]
c0:
  store volatile i8 0, ptr %p
  br label %out
c1:
  store volatile i8 1, ptr %p
  br label %out
c2:
  store volatile i8 2, ptr %p
  br label %out
c3:
  store volatile i8 3, ptr %p
  br label %out
c4:
  store volatile i8 4, ptr %p
  br label %out
out:
  ret void
}
