; Each pair of bounds clamps to 16 bits, which is one `ssat` while both are literals.
target triple = "thumbv7em-none-eabi"

define void @clip(ptr %out, i32 %x, i32 %y, i32 %z, i32 %which) optsize {
entry:
  switch i32 %which, label %first [ i32 1, label %second
                                    i32 2, label %third ]
first:
  %x.low = call i32 @llvm.smax.i32(i32 %x, i32 -32768)
  %x.both = call i32 @llvm.smin.i32(i32 %x.low, i32 32767)
  store i32 %x.both, ptr %out
  ret void
second:
  %y.low = call i32 @llvm.smax.i32(i32 %y, i32 -32768)
  %y.both = call i32 @llvm.smin.i32(i32 %y.low, i32 32767)
  store volatile i32 %y.both, ptr %out
  ret void
third:
  %z.low = call i32 @llvm.smax.i32(i32 %z, i32 -32768)
  %z.both = call i32 @llvm.smin.i32(i32 %z.low, i32 32767)
  %short = trunc i32 %z.both to i16
  store i16 %short, ptr %out
  ret void
}

declare i32 @llvm.smax.i32(i32, i32)
declare i32 @llvm.smin.i32(i32, i32)
