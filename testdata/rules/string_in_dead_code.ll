; A string that moves is gone from its old place, so even a block that nothing reaches must follow it.
target triple = "thumbv7m-none-eabi"

@one = private unnamed_addr constant [3 x i8] c"one"
@two = private unnamed_addr constant [3 x i8] c"two"
@three = private unnamed_addr constant [5 x i8] c"three"
declare void @say(ptr, ptr, ptr)

define ptr @report() nounwind optsize {
entry:
  call void @say(ptr @one, ptr @two, ptr @three) ; moves
  ret ptr null
dead:
  ret ptr @two ; moves
}
