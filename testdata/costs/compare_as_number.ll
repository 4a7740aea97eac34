; A comparison whose result is widened is a subtraction, which holds these literals in place.
target triple = "riscv32-unknown-elf"

define i32 @count(i32 %x, i32 %y, i1 %c) optsize {
  %a = icmp eq i32 %x, 2000
  %a.wide = zext i1 %a to i32
  %b = icmp eq i32 %y, 2001
  %b.wide = zext i1 %b to i32
  %sum = add i32 %a.wide, %b.wide
  ret i32 %sum
}
