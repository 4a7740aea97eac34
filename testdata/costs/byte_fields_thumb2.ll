; The fields lie past the reach of two-byte loads and stores. The pointer moves to them once,
; behind a barrier, since CodeGenPrepare would add the offsets up again.
target triple = "thumbv7m-none-eabi"

define void @update(ptr %p, i8 %x) #0 {
  %pa = getelementptr inbounds i8, ptr %p, i32 160
  %pb = getelementptr inbounds i8, ptr %p, i32 161
  %pc = getelementptr inbounds i8, ptr %p, i32 162
  %pd = getelementptr inbounds i8, ptr %p, i32 163
  %pe = getelementptr inbounds i8, ptr %p, i32 164
  %a = load i8, ptr %pa
  %a1 = add i8 %a, %x
  store i8 %a1, ptr %pa
  %c = load i8, ptr %pc
  %c1 = xor i8 %c, %x
  store i8 %c1, ptr %pc
  %b = load i8, ptr %pb
  %d = load i8, ptr %pd
  %e = sub i8 %b, %d
  store i8 %e, ptr %pe
  ret void
}

attributes #0 = { nounwind optsize }
