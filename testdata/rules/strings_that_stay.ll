; A string moves only if its address means nothing, its place is free, and one function alone names it.
target triple = "thumbv7m-none-eabi"

@shared = private unnamed_addr constant [7 x i8] c"shared\00" ; stays
@placed = private unnamed_addr constant [7 x i8] c"placed\00", section ".names" ; stays
@unique = private constant [7 x i8] c"unique\00" ; stays
@listed = private unnamed_addr constant [7 x i8] c"listed\00" ; stays
@visible = unnamed_addr constant [8 x i8] c"visible\00" ; stays
@written = private unnamed_addr global [8 x i8] c"written\00" ; stays
@list = constant ptr @listed
@one = private unnamed_addr constant [4 x i8] c"one\00"
@two = private unnamed_addr constant [4 x i8] c"two\00"
@three = private unnamed_addr constant [6 x i8] c"three\00"
@four = private unnamed_addr constant [5 x i8] c"four\00", align 4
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
