; A string that moves is gone from its old place, so even a block that nothing reaches must follow it.
target triple = "thumbv7m-none-eabi"

@one = private unnamed_addr constant [4 x i8] c"one\00"
@two = private unnamed_addr constant [4 x i8] c"two\00"
@three = private unnamed_addr constant [6 x i8] c"three\00"
declare void @say(ptr, ptr, ptr)

define ptr @report() nounwind optsize {
entry:
  call void @say(ptr @one, ptr @two, ptr @three) ; moves
  ret ptr null
dead:
  ret ptr @two ; moves
}
