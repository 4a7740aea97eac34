; A base makes a store of a register short. RISC-V has no short store of zero.
target triple = "riscv32-unknown-elf"

define void @values(ptr %p, i32 %x) #0 {
  %f0 = getelementptr i8, ptr %p, i32 600
  store volatile i32 %x, ptr %f0 ; moves
  %f1 = getelementptr i8, ptr %p, i32 608
  store volatile i32 %x, ptr %f1 ; moves
  %f2 = getelementptr i8, ptr %p, i32 616
  store volatile i32 %x, ptr %f2 ; moves
  %f3 = getelementptr i8, ptr %p, i32 624
  store volatile i32 %x, ptr %f3 ; moves
  %f4 = getelementptr i8, ptr %p, i32 632
  store volatile i32 %x, ptr %f4 ; moves
  %f5 = getelementptr i8, ptr %p, i32 640
  store volatile i32 %x, ptr %f5 ; moves
  ret void
}

define void @zeros(ptr %p) #0 {
  %f0 = getelementptr i8, ptr %p, i32 600
  store volatile i32 0, ptr %f0
  %f1 = getelementptr i8, ptr %p, i32 608
  store volatile i32 0, ptr %f1
  %f2 = getelementptr i8, ptr %p, i32 616
  store volatile i32 0, ptr %f2
  %f3 = getelementptr i8, ptr %p, i32 624
  store volatile i32 0, ptr %f3
  %f4 = getelementptr i8, ptr %p, i32 632
  store volatile i32 0, ptr %f4
  %f5 = getelementptr i8, ptr %p, i32 640
  store volatile i32 0, ptr %f5
  ret void
}

attributes #0 = { nounwind optsize "target-features"="+m,+f,+d,+c" }
