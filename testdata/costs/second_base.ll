; One base serves all three addresses. Each add is done in place, in the register of the phi.
target triple = "thumbv6m-none-eabi"

define i32 @f(i32 %k) nounwind optsize {
entry:
  switch i32 %k, label %read [ i32 1, label %one  i32 7, label %two ]
one:
  br label %read
two:
  br label %read
read:
  %p = phi ptr [ inttoptr (i32 1073887232 to ptr), %entry ], [ inttoptr (i32 1073887284 to ptr), %one ], [ inttoptr (i32 1073887348 to ptr), %two ] ; moves
  %v = load volatile i32, ptr %p
  ret i32 %v
}
