; A run of ones next to a shift, or only tested for zero, becomes shifts and is never built.
target triple = "riscv32-unknown-none-elf"

define i32 @field(i32 %x, i32 %y, i32 %k) #0 {
entry:
  switch i32 %k, label %test [ i32 1, label %one  i32 2, label %two ]
one:
  %high = shl i32 %x, 12
  %a = and i32 %high, 1073737728
  ret i32 %a
two:
  %also_high = shl i32 %y, 12
  %b = and i32 %also_high, 1073737728
  ret i32 %b
test:
  %c = and i32 %x, 1073737728
  %d = lshr i32 %c, 12
  ret i32 %d
}

attributes #0 = { nounwind optsize "target-features"="+m,+a,+c" }
