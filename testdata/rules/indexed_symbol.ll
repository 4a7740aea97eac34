; The offset from the symbol loses its `inbounds` to the base, while the index after it keeps its own.
; options: --backend simple
target triple = "thumbv7m-none-eabi"

@table = external global [1024 x i8]
declare void @say(ptr, ptr, ptr)

define ptr @entry() nounwind optsize {
  %row = getelementptr inbounds i8, ptr @table, i32 628
  call void @say(ptr %row, ptr %row, ptr %row) ; moves
  %index = add i32 1, 1
  %cell = getelementptr inbounds i8, ptr %row, i32 %index ; moves
  ret ptr %cell
}
