; llc loads an unaligned word byte by byte, and those loads have no short form to gain.
target triple = "riscv32-unknown-elf"

define void @unaligned(ptr %p, ptr %q) #0 {
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  %v600 = load i32, ptr %f600, align 1
  store volatile i32 %v600, ptr %q
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  %v608 = load i32, ptr %f608, align 1
  store volatile i32 %v608, ptr %q
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  %v616 = load i32, ptr %f616, align 1
  store volatile i32 %v616, ptr %q
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  %v624 = load i32, ptr %f624, align 1
  store volatile i32 %v624, ptr %q
  %f632 = getelementptr inbounds i8, ptr %p, i32 632
  %v632 = load i32, ptr %f632, align 1
  store volatile i32 %v632, ptr %q
  %f640 = getelementptr inbounds i8, ptr %p, i32 640
  %v640 = load i32, ptr %f640, align 1
  store volatile i32 %v640, ptr %q
  %f648 = getelementptr inbounds i8, ptr %p, i32 648
  %v648 = load i32, ptr %f648, align 1
  store volatile i32 %v648, ptr %q
  ret void
}

define void @aligned(ptr %p, ptr %q) #0 {
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  %v600 = load i32, ptr %f600, align 4 ; moves
  store volatile i32 %v600, ptr %q
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  %v608 = load i32, ptr %f608, align 4 ; moves
  store volatile i32 %v608, ptr %q
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  %v616 = load i32, ptr %f616, align 4 ; moves
  store volatile i32 %v616, ptr %q
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  %v624 = load i32, ptr %f624, align 4 ; moves
  store volatile i32 %v624, ptr %q
  %f632 = getelementptr inbounds i8, ptr %p, i32 632
  %v632 = load i32, ptr %f632, align 4 ; moves
  store volatile i32 %v632, ptr %q
  %f640 = getelementptr inbounds i8, ptr %p, i32 640
  %v640 = load i32, ptr %f640, align 4 ; moves
  store volatile i32 %v640, ptr %q
  %f648 = getelementptr inbounds i8, ptr %p, i32 648
  %v648 = load i32, ptr %f648, align 4 ; moves
  store volatile i32 %v648, ptr %q
  ret void
}

attributes #0 = { nounwind optsize "target-features"="+m,+a,+c" }
