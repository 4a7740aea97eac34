; The cases keep their order, so that each keeps its weight, although the lowest is not the first.
target triple = "thumbv7m-none-eabi"

define void @dispatch(i32 %k, ptr %p) nounwind optsize {
entry:
  switch i32 %k, label %out [ ; moves
    i32 -2147199856, label %c0
    i32 -2147199999, label %c1
    i32 -2147199776, label %c2
    i32 -2147199968, label %c3
    i32 -2147199915, label %c4
  ], !prof !0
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

!0 = !{!"branch_weights", i32 1, i32 50, i32 40, i32 30, i32 20, i32 10}
