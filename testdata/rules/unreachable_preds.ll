; Two blocks cannot be reached, and one of them uses its own result.
; The pass ends, leaves their constants and their phi entries alone, and the result verifies.
; options: --backend llc
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @orphans(i1 %c, i64 %x) #0 {
entry:
  br i1 %c, label %left, label %right
left:
  %a = xor i64 %x, 271828182845904
  br label %join
right:
  br label %join
lost:
  br label %join
spin:
  %self = xor i64 %self, 271828182845904 ; stays
  br i1 %c, label %spin, label %join
join:
  %r = phi i64 [ %a, %left ], [ 271828182845912, %right ],
               [ 271828182845904, %lost ], [ 271828182845912, %spin ] ; stays
  ret i64 %r
}

attributes #0 = { nounwind }
