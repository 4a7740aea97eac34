; Nothing goes above an alloca of the entry block, even one that follows a costly constant.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

declare void @fill(ptr, i64, i64)

define void @late(i64 %x) {
entry:
  %a = xor i64 %x, 81985529216486895 ; stays
  %slot = alloca i64
  call void @fill(ptr %slot, i64 81985529216486895, i64 81985529216486903) ; moves
  store i64 %a, ptr %slot
  ret void
}
