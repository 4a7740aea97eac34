; Case values are never replaced by a register. They only move all together, with the operand.
; The same numbers used by the xor and the or may be shared.
; options: --backend llc
; options: --backend simple
target triple = "thumbv6m-none-eabi"

define i32 @route(i32 %k, i32 %v) #0 {
entry:
  switch i32 %k, label %other [
    i32 70001, label %one
    i32 70009, label %two
  ]
one:
  %a = xor i32 %v, 70001
  ret i32 %a
two:
  %b = or i32 %v, 70009
  ret i32 %b
other:
  %c = xor i32 %k, 70001
  ret i32 %c
}

attributes #0 = { nounwind }
