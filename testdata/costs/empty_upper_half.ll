; A 64-bit factor with an empty upper half takes one register, and is widened at each use so that llc
; still leaves out the multiplications by zero.
target triple = "thumbv7m-none-eabi"

define i64 @scale(i64 %x, i64 %y, i32 %k) nounwind optsize {
entry:
  switch i32 %k, label %three [ i32 1, label %one  i32 7, label %two ]
one:
  %a = mul i64 %x, 2654435761 ; moves
  ret i64 %a
two:
  %b = xor i64 %y, 2654435761 ; moves
  ret i64 %b
three:
  %c = add i64 %y, 2654435761 ; moves
  ret i64 %c
}
