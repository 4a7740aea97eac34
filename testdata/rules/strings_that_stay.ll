; A string moves only if its address means nothing, its place is free, and one function alone names it.
target triple = "thumbv7m-none-eabi"

@shared = private unnamed_addr constant [6 x i8] c"shared" ; stays
@placed = private unnamed_addr constant [6 x i8] c"placed", section ".names" ; stays
@unique = private constant [6 x i8] c"unique" ; stays
@listed = private unnamed_addr constant [6 x i8] c"listed" ; stays
@visible = unnamed_addr constant [7 x i8] c"visible" ; stays
@written = private unnamed_addr global [7 x i8] c"written" ; stays
@list = constant ptr @listed
@one = private unnamed_addr constant [3 x i8] c"one"
@two = private unnamed_addr constant [3 x i8] c"two"
@three = private unnamed_addr constant [5 x i8] c"three"
@four = private unnamed_addr constant [6 x i8] c"fourth", align 4
declare void @say(ptr, ptr, ptr, ptr)

define void @report() nounwind optsize {
  call void @say(ptr @one, ptr @two, ptr @three, ptr @four) ; moves
  call void @say(ptr @shared, ptr @placed, ptr @unique, ptr @listed) ; stays
  call void @say(ptr @visible, ptr @written, ptr null, ptr null) ; stays
  ret void
}

define ptr @name() nounwind optsize {
  ret ptr @shared ; stays
}
