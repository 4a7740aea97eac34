; Nothing reads the phi but itself, so llc builds none of its inputs.
target triple = "aarch64-unknown-linux-gnu"

define i64 @f(i64 %x, i1 %c) nounwind optsize {
entry:
  %a = xor i64 %x, 81985529216486895
  br i1 %c, label %loop, label %other
other:
  br label %loop
loop:
  %dead = phi i64 [ 81985529216486903, %entry ], [ 81985529216486911, %other ], [ %dead, %loop ]
  br i1 %c, label %loop, label %end
end:
  ret i64 %a
}
