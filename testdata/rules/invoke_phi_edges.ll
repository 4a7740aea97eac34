; A value that feeds a phi over an invoke edge is computed before the invoke.
; The landingpad stays the first instruction after the phis of its block.
; options: --backend llc
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

declare i32 @__gxx_personality_v0(...)
declare void @risky()

define i64 @attempt() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @risky() to label %again unwind label %pad
again:
  invoke void @risky() to label %out unwind label %pad
pad:
  %stage = phi i64 [ 520011223344551, %entry ], [ 520011223344559, %again ]
  %lp = landingpad { ptr, i32 } catch ptr null
  %m = xor i64 %stage, 520011223344567
  br label %out
out:
  %r = phi i64 [ 520011223344575, %again ], [ %m, %pad ]
  ret i64 %r
}
