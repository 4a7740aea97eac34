; Eight values take every register, but the loop mentions only one of them. The others can wait on the
; stack, so there is room for the constant.
; options: --backend simple
target triple = "thumbv6m-none-eabi"

declare void @emit(i32, i32, i32, i32, i32, i32, i32, i32)

define void @stir(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h) {
entry:
  br label %loop
loop:
  %x = phi i32 [ %a, %entry ], [ %y, %loop ]
  %y = mul i32 %x, 1664525 ; moves
  %more = icmp ugt i32 %y, %a
  br i1 %more, label %loop, label %out
out:
  call void @emit(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h)
  ret void
}
