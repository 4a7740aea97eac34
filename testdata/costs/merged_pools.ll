; Each of these constants lies in a pool that linkers merge, and may stay there for another object.
; So one that is loaded once is left, and one that is loaded in many blocks moves.
; options: --no-ram-code
target triple = "riscv64-unknown-elf"

define double @once(double %x) #0 {
  %v0 = fadd double %x, 0x3F617AB17705F0DB
  %v1 = fadd double %v0, 0xBF91BF3E6ED09833
  %v2 = fadd double %v1, 0x3FB26A7843DE7C22
  %v3 = fadd double %v2, 0xBFCB0E694F4EF2AC
  %v4 = fadd double %v3, 0x3FDF8F3D8AA50A10
  ret double %v4
}

define void @often(double %x, i32 %k, ptr %p) #0 {
entry:
  switch i32 %k, label %end [ i32 0, label %b0  i32 1, label %b1  i32 2, label %b2  i32 3, label %b3  i32 4, label %b4 ]
b0:
  %v0 = fmul double %x, 0x3FB26A7843DE7C22 ; moves
  %at0 = getelementptr double, ptr %p, i64 0
  store double %v0, ptr %at0
  br label %end
b1:
  %v1 = fadd double %x, 0x3FB26A7843DE7C22 ; moves
  %at1 = getelementptr double, ptr %p, i64 1
  store double %v1, ptr %at1
  br label %end
b2:
  %v2 = fdiv double %x, 0x3FB26A7843DE7C22 ; moves
  %at2 = getelementptr double, ptr %p, i64 2
  store double %v2, ptr %at2
  br label %end
b3:
  %v3 = fsub double %x, 0x3FB26A7843DE7C22 ; moves
  %at3 = getelementptr double, ptr %p, i64 3
  store double %v3, ptr %at3
  br label %end
b4:
  %v4 = fmul double %x, 0x3FB26A7843DE7C22 ; moves
  %at4 = getelementptr double, ptr %p, i64 4
  store double %v4, ptr %at4
  br label %end
end:
  ret void
}

attributes #0 = { nounwind optsize "target-features"="+m,+f,+d,+c" }
