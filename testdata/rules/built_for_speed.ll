; On AArch64 llc loads this float from a pool under `optsize`, and else builds it with two moves.
; So only the first function reads constant data, and may get a table.
; options: --for size
target triple = "aarch64-unknown-elf"

define void @small(float %x, i32 %k, ptr %p) #0 {
entry:
  switch i32 %k, label %end [ i32 0, label %b0  i32 1, label %b1  i32 2, label %b2  i32 3, label %b3  i32 4, label %b4 ]
b0:
  %v0 = fmul float %x, 0x3FB26A7840000000 ; moves
  %at0 = getelementptr float, ptr %p, i64 0
  store float %v0, ptr %at0
  br label %end
b1:
  %v1 = fadd float %x, 0x3FB26A7840000000 ; moves
  %at1 = getelementptr float, ptr %p, i64 1
  store float %v1, ptr %at1
  br label %end
b2:
  %v2 = fdiv float %x, 0x3FB26A7840000000 ; moves
  %at2 = getelementptr float, ptr %p, i64 2
  store float %v2, ptr %at2
  br label %end
b3:
  %v3 = fsub float %x, 0x3FB26A7840000000 ; moves
  %at3 = getelementptr float, ptr %p, i64 3
  store float %v3, ptr %at3
  br label %end
b4:
  %v4 = fmul float %x, 0x3FB26A7840000000 ; moves
  %at4 = getelementptr float, ptr %p, i64 4
  store float %v4, ptr %at4
  br label %end
end:
  ret void
}

define void @fast(float %x, i32 %k, ptr %p) nounwind {
entry:
  switch i32 %k, label %end [ i32 0, label %b0  i32 1, label %b1  i32 2, label %b2  i32 3, label %b3  i32 4, label %b4 ]
b0:
  %v0 = fmul float %x, 0x3FB26A7840000000
  %at0 = getelementptr float, ptr %p, i64 0
  store float %v0, ptr %at0
  br label %end
b1:
  %v1 = fadd float %x, 0x3FB26A7840000000
  %at1 = getelementptr float, ptr %p, i64 1
  store float %v1, ptr %at1
  br label %end
b2:
  %v2 = fdiv float %x, 0x3FB26A7840000000
  %at2 = getelementptr float, ptr %p, i64 2
  store float %v2, ptr %at2
  br label %end
b3:
  %v3 = fsub float %x, 0x3FB26A7840000000
  %at3 = getelementptr float, ptr %p, i64 3
  store float %v3, ptr %at3
  br label %end
b4:
  %v4 = fmul float %x, 0x3FB26A7840000000
  %at4 = getelementptr float, ptr %p, i64 4
  store float %v4, ptr %at4
  br label %end
end:
  ret void
}

attributes #0 = { nounwind optsize }
