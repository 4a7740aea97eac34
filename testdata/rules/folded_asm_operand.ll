; An "i" operand must fold to a constant even when instructions compute it, so their literals stay.
; What goes into a register need not fold.
; options: --backend simple
target triple = "thumbv7m-none-eabi"

@g = dso_local global [64 x i8] zeroinitializer

define void @f(ptr %p, i32 %x) optsize {
  store volatile ptr @g, ptr %p ; moves
  store volatile i32 305419896, ptr @g ; moves
  store volatile i32 305419896, ptr %p ; moves
  %field = getelementptr i8, ptr @g, i32 8 ; stays
  %sum = add i32 305419896, 4 ; stays
  %twice = shl i32 %sum, 1
  call void asm sideeffect ".word ${0:c}, ${1:c}", "i,i"(ptr %field, i32 %twice) ; stays
  %masked = xor i32 %x, 305419896 ; moves
  %kept = call i32 asm sideeffect "", "=r,0,~{memory}"(i32 %masked)
  ret void
}
