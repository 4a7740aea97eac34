; Both allocas keep a literal size and stay at the top of the entry block,
; so that the frame has a fixed size. The call arguments may be shared.
; options: --backend llc
; options: --backend simple
target triple = "thumbv6m-none-eabi"

declare void @fill(ptr, i32)

define void @buffers() #0 {
entry:
  %a = alloca i8, i32 1300, align 4 ; stays
  %b = alloca i8, i32 1308, align 4 ; stays
  call void @fill(ptr %a, i32 1300)
  call void @fill(ptr %b, i32 1308)
  ret void
}

attributes #0 = { nounwind }
