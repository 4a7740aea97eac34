; Offsets follow the data layout through structs, arrays, padding and chains. What is derived
; from the base promises nothing, so it has no `inbounds`.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%link = type { i8, i64, [4 x i16], <{ i8, i32 }> }
%session = type { [601 x i8], i32, %link }

define void @update(ptr %p, i32 %x) nounwind optsize {
  %count = getelementptr inbounds %session, ptr %p, i64 0, i32 1
  store volatile i32 %x, ptr %count ; moves
  %link = getelementptr inbounds %session, ptr %p, i64 0, i32 2
  %wide = getelementptr inbounds %link, ptr %link, i64 0, i32 1
  store volatile i32 %x, ptr %wide ; moves
  %element = getelementptr inbounds %link, ptr %link, i64 0, i32 2, i64 2
  store volatile i32 %x, ptr %element ; moves
  %packed = getelementptr inbounds %link, ptr %link, i64 0, i32 3, i32 1
  store volatile i32 %x, ptr %packed, align 1 ; moves
  %back = getelementptr inbounds i32, ptr %count, i64 -2
  store volatile i32 %x, ptr %back ; moves
  ret void
}
