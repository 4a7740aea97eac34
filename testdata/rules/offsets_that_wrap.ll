; The way to a field may pass the end of the address space, as long as it comes back.
; options: --backend simple --for size
target datalayout = "e-p:32:32"
target triple = "thumbv7m-none-eabi"

define void @far(i32 %x) {
  %past = getelementptr i8, ptr inttoptr (i32 -268431360 to ptr), i32 2000000000
  %back = getelementptr i8, ptr %past, i32 -1999999992
  store volatile i32 %x, ptr inttoptr (i32 -268431360 to ptr) ; moves
  store volatile i32 %x, ptr %back ; moves
  ret void
}
