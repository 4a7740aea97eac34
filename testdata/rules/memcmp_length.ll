; llc expands a comparison of memory in place, if it can see the length.
; options: --backend simple
target triple = "s390x-unknown-linux-gnu"

declare i32 @memcmp(ptr, ptr, i64)
declare void @emit(i64)

define i32 @same(ptr %a, ptr %b) {
  call void @emit(i64 81985529216486895) ; moves
  call void @emit(i64 81985529216486895) ; moves
  %order = call i32 @memcmp(ptr %a, ptr %b, i64 81985529216486895) ; stays
  ret i32 %order
}
