; Intrinsics that may look at their operands keep them, with or without quotes around the name.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

@table = external global [64 x i64]

declare i64 @llvm.expect.i64(i64, i64)
declare i1 @"llvm.is.constant.i64"(i64)
declare i64 @llvm.objectsize.i64.p0(ptr, i1 immarg, i1 immarg, i1 immarg)
declare void @emit(i64, i64, i1, i64)

define void @looked_at(i64 %x) {
entry:
  %likely = call i64 @llvm.expect.i64(i64 %x, i64 81985529216486895) ; stays
  %known = call i1 @"llvm.is.constant.i64"(i64 81985529216486903) ; stays
  %room = call i64 @llvm.objectsize.i64.p0(ptr @table, i1 false, i1 true, i1 false) ; stays
  %a = xor i64 %likely, 81985529216486895 ; moves
  %b = mul i64 %a, 81985529216486895 ; moves
  call void @emit(i64 %a, i64 %b, i1 %known, i64 %room)
  ret void
}
