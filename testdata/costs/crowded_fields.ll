; A base that lives long takes a short register from other values. The same five stores earn one
; when they stand together, and not when other work lies between them.
target triple = "thumbv7m-none-eabi"

define void @together(ptr %p, i32 %x) nounwind optsize {
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  store volatile i32 %x, ptr %f600 ; moves
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  store volatile i32 %x, ptr %f608 ; moves
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  store volatile i32 %x, ptr %f616 ; moves
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  store volatile i32 %x, ptr %f624 ; moves
  %f632 = getelementptr inbounds i8, ptr %p, i32 632
  store volatile i32 %x, ptr %f632 ; moves
  ret void
}

declare void @work()

define void @apart(ptr %p, i32 %x) nounwind optsize {
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  store volatile i32 %x, ptr %f600
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  store volatile i32 %x, ptr %f608
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  store volatile i32 %x, ptr %f616
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  store volatile i32 %x, ptr %f624
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  call void @work()
  %f632 = getelementptr inbounds i8, ptr %p, i32 632
  store volatile i32 %x, ptr %f632
  ret void
}
