; Three sibling blocks reach into one global, whose address takes two instructions.
; The address is built once, above them, and each access uses its offset field.
target triple = "thumbv7m-none-eabi"

@state = external dso_local global [64 x i32]

define i32 @f(i32 %k, i32 %x) nounwind optsize {
entry:
  switch i32 %k, label %none [ i32 1, label %a  i32 5, label %b  i32 9, label %c ]
a:
  store i32 %x, ptr getelementptr inbounds (i8, ptr @state, i32 8)
  ret i32 1
b:
  %v = load i32, ptr getelementptr inbounds (i8, ptr @state, i32 20)
  ret i32 %v
c:
  store i32 %k, ptr @state
  ret i32 %x
none:
  ret i32 0
}
