; The cases fill a jump table, for which llc subtracts the lowest unaided.
target triple = "thumbv7m-none-eabi"

define void @dispatch(i32 %k, ptr %p) nounwind optsize {
entry:
  switch i32 %k, label %out [
    i32 305419776, label %c0
    i32 305419777, label %c1
    i32 305419778, label %c2
    i32 305419780, label %c3
    i32 305419781, label %c4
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
