; Each pair is one `lock bts` while both show the literal, and otherwise a loop.
target triple = "x86_64-unknown-linux-gnu"

define i64 @claim(ptr %a, ptr %b) optsize {
  %old.a = atomicrmw or ptr %a, i64 1099511627776 seq_cst ; stays
  %bit.a = and i64 %old.a, 1099511627776 ; stays
  %is.free = icmp eq i64 %bit.a, 0
  br i1 %is.free, label %second, label %taken
second:
  %old.b = atomicrmw or ptr %b, i64 1099511627776 seq_cst ; stays
  %bit.b = and i64 %old.b, 1099511627776 ; stays
  ret i64 %bit.b
taken:
  ret i64 1
}
