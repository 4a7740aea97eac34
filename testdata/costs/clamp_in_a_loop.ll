; The bound of a minimum or maximum is an ordinary operand, although it stands in an intrinsic.
; options: --backend simple
target triple = "riscv64-unknown-linux-gnu"

declare i32 @llvm.umin.i32(i32, i32)

define void @saturate(ptr %from, ptr %end) {
entry:
  br label %loop
loop:
  %p = phi ptr [ %from, %entry ], [ %next, %loop ]
  %x = load i32, ptr %p
  %y = call i32 @llvm.umin.i32(i32 %x, i32 65535) ; moves
  store i32 %y, ptr %p
  %next = getelementptr i8, ptr %p, i64 4
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %out
out:
  ret void
}
