; A value for a phi is computed at the end of the block that it comes from, and below any phis there.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @spin(i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %k = phi i64 [ 81985529216486895, %entry ], [ 81985529216486903, %loop ] ; moves
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %out, label %loop
out:
  %r = phi i64 [ 81985529216486911, %loop ] ; moves
  %s = xor i64 %r, %k
  ret i64 %s
}
