; A linker keeps one copy of equal strings of C. One that moves may be there twice, so it costs all its bytes.
target triple = "thumbv7m-none-eabi"

@bus = private unnamed_addr constant [23 x i8] c"the bus did not answer\00" ; stays
@sum = private unnamed_addr constant [22 x i8] c"the checksum is wrong\00" ; stays
@reset = private unnamed_addr constant [21 x i8] c"the device was reset\00" ; stays
@retries = private unnamed_addr constant [17 x i8] c"too many retries\00" ; stays
declare void @say(ptr, ptr, ptr, ptr)

define void @report() nounwind optsize {
  call void @say(ptr @bus, ptr @sum, ptr @reset, ptr @retries) ; stays
  ret void
}
