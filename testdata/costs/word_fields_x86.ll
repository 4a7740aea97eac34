; Each field needs a four-byte displacement. The pointer moves to them once, behind a barrier,
; since llc folds an add back.
target triple = "x86_64-unknown-linux-gnu"

define void @update(ptr %p, i32 %x) #0 {
  %pa = getelementptr inbounds i8, ptr %p, i64 600
  %pb = getelementptr inbounds i8, ptr %p, i64 604
  %pc = getelementptr inbounds i8, ptr %p, i64 608
  %pd = getelementptr inbounds i8, ptr %p, i64 612
  %pe = getelementptr inbounds i8, ptr %p, i64 616
  %a = load i32, ptr %pa
  %a1 = add i32 %a, %x
  store i32 %a1, ptr %pa
  %c = load i32, ptr %pc
  %c1 = xor i32 %c, %x
  store i32 %c1, ptr %pc
  %b = load i32, ptr %pb
  %d = load i32, ptr %pd
  %e = sub i32 %b, %d
  store i32 %e, ptr %pe
  ret void
}

attributes #0 = { nounwind optsize }
