; The operand of llvm.is.constant stays a literal, so that the function
; still stores 1. The two xors may share their constant.
; options: --backend llc
; options: --backend simple
target triple = "thumbv6m-none-eabi"

declare i1 @llvm.is.constant.i32(i32)

define i32 @known(ptr %flag, i32 %x, i32 %y) #0 {
entry:
  %k = call i1 @llvm.is.constant.i32(i32 195936478) ; stays
  %kz = zext i1 %k to i32
  store i32 %kz, ptr %flag
  %a = xor i32 %x, 195936478
  %b = xor i32 %y, 195936478
  %r = mul i32 %a, %b
  ret i32 %r
}

attributes #0 = { nounwind }
