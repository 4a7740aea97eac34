; These masks round a count down. llc knows that the upper bits are clear, and uses a short -8.
target triple = "x86_64-unknown-linux-gnu"

define i64 @whole_vectors(i32 %n, i32 %m, i1 %c) nounwind optsize {
entry:
  br i1 %c, label %left, label %right
left:
  %wide_n = zext i32 %n to i64
  %count_n = add nuw nsw i64 %wide_n, 1
  %a = and i64 %count_n, 8589934584
  ret i64 %a
right:
  %wide_m = zext i32 %m to i64
  %count_m = add nuw nsw i64 %wide_m, 3
  %b = and i64 %count_m, 8589934584
  ret i64 %b
}
