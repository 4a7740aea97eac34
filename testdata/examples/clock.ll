; Starts a microcontroller's clock: three registers of one peripheral, in three blocks.
target triple = "thumbv7m-none-eabi"

define void @start_clock(i32 %mode) nounwind optsize {
entry:
  store volatile i32 1, ptr inttoptr (i32 1073876992 to ptr)
  br label %wait
wait:
  %ready = load volatile i32, ptr inttoptr (i32 1073877000 to ptr)
  %busy = icmp eq i32 %ready, 0
  br i1 %busy, label %wait, label %done
done:
  store volatile i32 %mode, ptr inttoptr (i32 1073876996 to ptr)
  ret void
}
