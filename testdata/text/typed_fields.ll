; With typed pointers, a base for fields is an `i8*`, and each user gets a cast to its own type.
; llvm: 14
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%session = type { [600 x i8], i32, i16, i64, [2 x i32] }

define void @update(%session* %p, i32 %x) nounwind optsize {
  %word = getelementptr inbounds %session, %session* %p, i64 0, i32 1
  store volatile i32 %x, i32* %word ; moves
  %half = getelementptr inbounds %session, %session* %p, i64 0, i32 2
  store volatile i16 0, i16* %half ; moves
  %wide = getelementptr inbounds %session, %session* %p, i64 0, i32 3
  %low = bitcast i64* %wide to i32*
  store volatile i32 %x, i32* %low ; moves
  %last = getelementptr inbounds %session, %session* %p, i64 0, i32 4, i64 1
  store volatile i32 %x, i32* %last ; moves
  ret void
}
