; Operands of a bundle stay literals. The arguments of the same call may be shared.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

declare void @observe(i64, i64)

define void @bundled() {
entry:
  call void @observe(i64 81985529216486895, i64 81985529216486903) ; moves
    [ "deopt"(i64 81985529216486895, i64 81985529216486911) ] ; stays
  ret void
}
