; The highest signed numbers and the lowest are neighbours.
target triple = "x86_64-unknown-linux-gnu"

declare void @take(i64, i64)

define void @f() nounwind optsize {
  call void @take(i64 9223372036854774561, i64 -9223372036854775373) ; moves
  call void @take(i64 9223372036854774577, i64 -9223372036854775301) ; moves
  ret void
}
