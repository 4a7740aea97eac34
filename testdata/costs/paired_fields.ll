; On Thumb-2, llc stores two neighbouring words with one `strd`, which reaches far as it is.
target triple = "thumbv7m-none-eabi"

define void @paired(ptr %p, i32 %x) nounwind optsize {
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  store i32 %x, ptr %f600
  %f604 = getelementptr inbounds i8, ptr %p, i32 604
  store i32 %x, ptr %f604
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  store i32 %x, ptr %f616
  %f620 = getelementptr inbounds i8, ptr %p, i32 620
  store i32 %x, ptr %f620
  %f632 = getelementptr inbounds i8, ptr %p, i32 632
  store i32 %x, ptr %f632
  %f636 = getelementptr inbounds i8, ptr %p, i32 636
  store i32 %x, ptr %f636
  ret void
}

define void @single(ptr %p, i32 %x) nounwind optsize {
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  store i32 %x, ptr %f600 ; moves
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  store i32 %x, ptr %f608 ; moves
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  store i32 %x, ptr %f616 ; moves
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  store i32 %x, ptr %f624 ; moves
  %f632 = getelementptr inbounds i8, ptr %p, i32 632
  store i32 %x, ptr %f632 ; moves
  ret void
}
