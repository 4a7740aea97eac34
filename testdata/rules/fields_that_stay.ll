; A stack slot is an offset itself, and a pointer in another address space may have another width.
; An `invoke` has its result only on one edge.
target triple = "x86_64-unknown-linux-gnu"

declare ptr @make()
declare i32 @personality(...)

define void @slot(i32 %x) nounwind optsize {
  %p = alloca [700 x i8]
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  store volatile i32 %x, ptr %f600 ; stays
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  store volatile i32 %x, ptr %f608 ; stays
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  store volatile i32 %x, ptr %f616 ; stays
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  store volatile i32 %x, ptr %f624 ; stays
  ret void
}

define void @segment(ptr addrspace(256) %p, i32 %x) nounwind optsize {
  %f600 = getelementptr inbounds i8, ptr addrspace(256) %p, i32 600
  store volatile i32 %x, ptr addrspace(256) %f600 ; stays
  %f608 = getelementptr inbounds i8, ptr addrspace(256) %p, i32 608
  store volatile i32 %x, ptr addrspace(256) %f608 ; stays
  %f616 = getelementptr inbounds i8, ptr addrspace(256) %p, i32 616
  store volatile i32 %x, ptr addrspace(256) %f616 ; stays
  %f624 = getelementptr inbounds i8, ptr addrspace(256) %p, i32 624
  store volatile i32 %x, ptr addrspace(256) %f624 ; stays
  ret void
}

define void @invoked(i32 %x) optsize personality ptr @personality {
entry:
  %p = invoke ptr @make() to label %made unwind label %failed
failed:
  %pad = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %pad
made:
  %f600 = getelementptr inbounds i8, ptr %p, i32 600
  store volatile i32 %x, ptr %f600 ; stays
  %f608 = getelementptr inbounds i8, ptr %p, i32 608
  store volatile i32 %x, ptr %f608 ; stays
  %f616 = getelementptr inbounds i8, ptr %p, i32 616
  store volatile i32 %x, ptr %f616 ; stays
  %f624 = getelementptr inbounds i8, ptr %p, i32 624
  store volatile i32 %x, ptr %f624 ; stays
  ret void
}
