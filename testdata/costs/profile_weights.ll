; Both functions use two constants in one arm of a loop. Where the weights say that the arm is hot,
; they are built above the loop. Where they say that it is cold, they are built in the arm.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define void @hot_arm(ptr %p) {
entry:
  br label %loop
loop:
  %x = load volatile i64, ptr %p
  %odd = trunc i64 %x to i1
  br i1 %odd, label %arm, label %latch, !prof !0
arm:
  store volatile i64 81985529216486895, ptr %p ; moves
  store volatile i64 81985529216486903, ptr %p ; moves
  br label %latch
latch:
  %done = icmp eq i64 %x, 0
  br i1 %done, label %out, label %loop
out:
  ret void
}

define void @cold_arm(ptr %p) {
entry:
  br label %loop
loop:
  %x = load volatile i64, ptr %p
  %odd = trunc i64 %x to i1
  br i1 %odd, label %arm, label %latch, !prof !1
arm:
  store volatile i64 81985529216486895, ptr %p ; moves
  store volatile i64 81985529216486903, ptr %p ; moves
  br label %latch
latch:
  %done = icmp eq i64 %x, 0
  br i1 %done, label %out, label %loop
out:
  ret void
}

!0 = !{!"branch_weights", i32 2000, i32 1}
!1 = !{!"branch_weights", i32 1, i32 2000}
