; An offset whose type is wider than any address is carried as text.
; options: --target thumbv7m --backend simple --for size
@shared = global [4 x i32] zeroinitializer

define void @touch(i32 %x) {
  store volatile i32 %x, ptr @shared
  store volatile i32 %x, ptr getelementptr (i8, ptr @shared, i16 4) ; moves
  store volatile i32 %x, ptr getelementptr (i8, ptr @shared, i256 8) ; stays
  ret void
}
