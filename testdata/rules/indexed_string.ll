; An index into a string that moves keeps its `inbounds`, since the string lies within its anchor.
target triple = "thumbv7m-none-eabi"

@one = private unnamed_addr constant [3 x i8] c"one"
@two = private unnamed_addr constant [3 x i8] c"two"
@three = private unnamed_addr constant [5 x i8] c"three"
declare void @say(ptr, ptr, ptr)

define ptr @report() nounwind optsize {
entry:
  call void @say(ptr @one, ptr @two, ptr @three) ; moves
  %index = add i32 1, 1
  %letter = getelementptr inbounds i8, ptr @two, i32 %index ; moves
  ret ptr %letter
}
