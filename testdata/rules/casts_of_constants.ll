; Addresses appear as a cast instruction, as a cast expression and in a phi.
; Each new cast follows the value it converts, and a cast left without users is removed.
; options: --backend llc
; options: --backend simple
target triple = "x86_64-unknown-linux-gnu"

define i32 @peek(i1 %c) #0 {
entry:
  %p = inttoptr i64 140700000001000 to ptr
  %a = load volatile i32, ptr %p
  br i1 %c, label %more, label %join
more:
  store volatile i32 %a, ptr inttoptr (i64 140700000001016 to ptr)
  store volatile i32 %a, ptr %p
  br label %join
join:
  %q = phi ptr [ inttoptr (i64 140700000001032 to ptr), %entry ], [ %p, %more ]
  %r = load volatile i32, ptr %q
  ret i32 %r
}

attributes #0 = { nounwind }
