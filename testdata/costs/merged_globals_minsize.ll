; Under minsize llc merges the three globals and reaches them from one pool word.
; Bases for them would undo that.
target triple = "thumbv6m-none-eabi"

@head = dso_local global [4 x i32] zeroinitializer
@tail = dso_local global [4 x i32] zeroinitializer
@lost = dso_local global [4 x i32] zeroinitializer

define i32 @step(i32 %x) #0 {
entry:
  switch i32 %x, label %none [ i32 1, label %a  i32 7, label %b  i32 20, label %c ]
a:
  store i32 %x, ptr getelementptr (i8, ptr @head, i32 4)
  store i32 %x, ptr getelementptr (i8, ptr @tail, i32 8)
  %ra = load i32, ptr getelementptr (i8, ptr @lost, i32 4)
  ret i32 %ra
b:
  %h = load i32, ptr getelementptr (i8, ptr @head, i32 8)
  store i32 %h, ptr getelementptr (i8, ptr @tail, i32 4)
  %rb = load i32, ptr getelementptr (i8, ptr @lost, i32 8)
  ret i32 %rb
c:
  %t = load i32, ptr getelementptr (i8, ptr @head, i32 12)
  store i32 %t, ptr getelementptr (i8, ptr @lost, i32 12)
  %rc = load i32, ptr getelementptr (i8, ptr @tail, i32 12)
  ret i32 %rc
none:
  ret i32 0
}

attributes #0 = { nounwind optsize minsize }
