; Both divisors stay literals, so that they can become multiplications.
; Smaller code that uses a divide instruction is not a gain here.
; options: --backend llc
; options: --backend simple
target triple = "riscv64-unknown-linux-gnu"

define i64 @split(i64 %t, i1 %c) #0 {
entry:
  %q = udiv i64 %t, 86400000 ; stays
  br i1 %c, label %rest, label %out
rest:
  %m = urem i64 %q, 86400000 ; stays
  br label %out
out:
  %r = phi i64 [ %q, %entry ], [ %m, %rest ]
  ret i64 %r
}

attributes #0 = { nounwind "target-features"="+m,+a,+c" }
