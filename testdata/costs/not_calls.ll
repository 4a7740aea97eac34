; Inline assembly and a barrier instruction are no calls, so a base crosses them in any register.
target triple = "thumbv6m-none-eabi"

declare void @llvm.arm.dsb(i32)

define void @reset(i32 %a, i32 %b, i32 %c, i32 %d) optsize {
  store volatile i32 %a, ptr inttoptr (i32 1073876992 to ptr) ; moves
  call void asm sideeffect "nop", ""()
  store volatile i32 %b, ptr inttoptr (i32 1073876996 to ptr) ; moves
  call void @llvm.arm.dsb(i32 15)
  store volatile i32 %c, ptr inttoptr (i32 1073877000 to ptr) ; moves
  store volatile i32 %d, ptr inttoptr (i32 1073877004 to ptr) ; moves
  ret void
}
