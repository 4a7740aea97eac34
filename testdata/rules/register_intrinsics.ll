; A target's intrinsic may move its operands only if it is known to read them from registers. Others
; need literals without saying `immarg`.
target triple = "aarch64-unknown-linux-gnu"

declare i32 @llvm.aarch64.crc32x(i32, i64)
declare i64 @llvm.aarch64.udiv.i64(i64, i64)

define i32 @f(i32 %x) "target-features"="+crc" {
  %a = call i32 @llvm.aarch64.crc32x(i32 %x, i64 81985529216486895) ; moves
  %b = call i32 @llvm.aarch64.crc32x(i32 %a, i64 81985529216486903) ; moves
  %c = call i64 @llvm.aarch64.udiv.i64(i64 81985529216486911, i64 81985529216486895) ; stays
  ret i32 %b
}
