; An entry is spelled as its literal was, so a signalling NaN, a payload, a subnormal and negative zero
; keep their bits. Doubles come first, so that all are aligned. Repeated edges share one load.
; options: --no-ram-code
target triple = "riscv32-unknown-elf"

declare void @take(float, float, double)

define float @f(float %x, i32 %k, ptr %p) #0 {
entry:
  call void @take(float 0x7FF4DEAD20000000, float 0xFFF8BEEF20000000, double 0x7FF4DEAD12345678) ; moves
  store volatile float 0x37F1234500000000, ptr %p ; moves
  %zero = fadd float %x, -0.000000e+00 ; moves
  %same = fcmp olt float %zero, 1.234375e+05 ; moves
  %pick = select i1 %same, float 1.234375e5, float 0x3FB26A7840000000 ; moves
  store volatile double 0x7FF4DEAD12345678, ptr %p ; moves
  switch i32 %k, label %end [ i32 1, label %end  i32 2, label %other ]
other:
  br label %end
end:
  %r = phi float [ 0x3FDF8F3D80000000, %entry ], [ 0x3FDF8F3D80000000, %entry ], [ %pick, %other ] ; moves
  ret float %r
}

attributes #0 = { nounwind optsize "target-features"="+m,+f,+c" }
