; Both edges of a branch lead to one block, and the phi converts an address. The entries share one cast.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define ptr @same(i1 %c, i64 %v) {
entry:
  store volatile i64 %v, ptr inttoptr (i64 81985529216486895 to ptr) ; moves
  br i1 %c, label %join, label %join
join:
  %p = phi ptr [ inttoptr (i64 81985529216486903 to ptr), %entry ], [ inttoptr (i64 81985529216486903 to ptr), %entry ] ; moves
  ret ptr %p
}
