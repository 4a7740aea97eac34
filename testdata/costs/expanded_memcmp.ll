; When llc expands a comparison of memory, it simplifies the whole function, which would fold a bitcast.
; Only the function with a fixed length needs assembly.
target triple = "aarch64-unknown-linux-gnu"

declare void @emit(i64, i64, i64)
declare i32 @memcmp(ptr, ptr, i64)

define i32 @expanded(ptr %p, ptr %q, i64 %n) nounwind optsize {
  call void @emit(i64 2246800662264969608, i64 2246800662264969632, i64 2246800662264969664) ; moves
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 16)
  ret i32 %order
}

define i32 @called(ptr %p, ptr %q, i64 %n) nounwind optsize {
  call void @emit(i64 2246800662264969608, i64 2246800662264969632, i64 2246800662264969664) ; moves
  %order = call i32 @memcmp(ptr %p, ptr %q, i64 %n)
  ret i32 %order
}
