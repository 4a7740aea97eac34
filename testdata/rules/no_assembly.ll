; A collector could not follow a pointer into assembly, and llc deletes a call in a Windows handler
; that does not name the handler. Such functions get no assembly, and so keep their fields.
target triple = "x86_64-pc-windows-msvc"

declare void @work()
declare i32 @__CxxFrameHandler3(...)

define void @collected(ptr %p, i32 %x) optsize gc "statepoint-example" {
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  store volatile i32 %x, ptr %f600
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  store volatile i32 %x, ptr %f608
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  store volatile i32 %x, ptr %f616
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  store volatile i32 %x, ptr %f624
  %f632 = getelementptr inbounds i8, ptr %p, i32 632
  store volatile i32 %x, ptr %f632
  ret void
}

define void @handler(ptr %p, i32 %x) optsize personality ptr @__CxxFrameHandler3 {
entry:
  invoke void @work() to label %done unwind label %tidy
tidy:
  %pad = cleanuppad within none []
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  store volatile i32 %x, ptr %f600
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  store volatile i32 %x, ptr %f608
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  store volatile i32 %x, ptr %f616
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  store volatile i32 %x, ptr %f624
  %f632 = getelementptr inbounds i8, ptr %p, i32 632
  store volatile i32 %x, ptr %f632
  cleanupret from %pad unwind to caller
done:
  ret void
}

define void @ordinary(ptr %p, i32 %x) optsize {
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
