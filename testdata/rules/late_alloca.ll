; Only the entry's leading allocas must stay first. A base may go above a later one.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

declare void @fill(ptr, i64, i64)

define void @late(i64 %x) {
entry:
  %first = alloca i64
  %a = xor i64 %x, 81985529216486895 ; moves
  %slot = alloca i8, i64 %x
  call void @fill(ptr %slot, i64 81985529216486895, i64 81985529216486903) ; moves
  store i64 %a, ptr %first
  ret void
}
