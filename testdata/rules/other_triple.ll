; A barrier must hold under the file's own triple too, where the constraint `l` means nothing.
; options: --target thumbv7m
target triple = "riscv32-none-elf"

define void @fields(ptr %p, i8 %x) nounwind optsize {
  %f0 = getelementptr i8, ptr %p, i32 600
  store volatile i8 %x, ptr %f0 ; moves
  %f1 = getelementptr i8, ptr %p, i32 602
  store volatile i8 %x, ptr %f1 ; moves
  %f2 = getelementptr i8, ptr %p, i32 604
  store volatile i8 %x, ptr %f2 ; moves
  %f3 = getelementptr i8, ptr %p, i32 606
  store volatile i8 %x, ptr %f3 ; moves
  %f4 = getelementptr i8, ptr %p, i32 608
  store volatile i8 %x, ptr %f4 ; moves
  %f5 = getelementptr i8, ptr %p, i32 610
  store volatile i8 %x, ptr %f5 ; moves
  ret void
}
