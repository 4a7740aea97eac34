; Each thread has its own address for a thread-local symbol, so it is never shared.
; A direct call keeps its callee.
; options: --backend simple --for size
target triple = "thumbv7m-none-eabi"

@own = thread_local global [4 x i32] zeroinitializer
@shared = global [4 x i32] zeroinitializer

declare void @tick()

define void @touch(i32 %x) {
entry:
  store volatile i32 %x, ptr @own ; stays
  store volatile i32 %x, ptr getelementptr inbounds (i8, ptr @own, i32 4) ; stays
  store volatile i32 %x, ptr getelementptr inbounds (i8, ptr @own, i32 8) ; stays
  store volatile i32 %x, ptr @shared ; moves
  store volatile i32 %x, ptr getelementptr inbounds (i8, ptr @shared, i32 4) ; moves
  store volatile i32 %x, ptr getelementptr inbounds nuw (i8, ptr @shared, i32 8) ; moves
  call void @tick() ; stays
  call void @tick() ; stays
  call void @tick() ; stays
  ret void
}
