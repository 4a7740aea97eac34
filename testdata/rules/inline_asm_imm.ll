; Both asm calls keep a literal for their "i" operand.
; The constants of the two xors may be shared.
; options: --backend llc
; options: --backend simple
target triple = "thumbv7m-none-eabi"

define i32 @tag(i32 %x, i32 %y) #0 {
entry:
  call void asm sideeffect "@ tag $0", "i"(i32 826366246) ; stays
  %a = xor i32 %x, 826366246
  %low = icmp ult i32 %a, %y
  br i1 %low, label %more, label %out
more:
  call void asm sideeffect "@ tag $0", "i"(i32 826366246) ; stays
  %b = xor i32 %y, 826366254
  ret i32 %b
out:
  ret i32 %a
}

attributes #0 = { nounwind }
