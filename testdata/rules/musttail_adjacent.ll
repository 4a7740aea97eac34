; Nothing is inserted between the musttail call and its ret.
; Any shared value for its arguments is computed before the call.
; options: --backend llc
; options: --backend simple
target triple = "thumbv7m-none-eabi"

declare i32 @next(i32, i32)

define i32 @forward(i32 %a, i32 %b) #0 {
entry:
  %hit = icmp eq i32 %a, 1481765933
  br i1 %hit, label %jump, label %stay
jump:
  %r = musttail call i32 @next(i32 1481765941, i32 1481765949)
  ret i32 %r
stay:
  %m = xor i32 %b, 1481765933
  ret i32 %m
}

attributes #0 = { nounwind }
