; Each arm builds the same tag in one instruction. A hidden small number would cost llc what it knows
; of the bits, and it shares such numbers by itself wherever a register is free.
target triple = "loongarch64-unknown-linux-gnu"

declare void @note1()
declare void @note2()
declare void @note3()
declare void @note4()
declare void @note5()

define void @tag(i32 %kind, ptr %p) nounwind optsize {
entry:
  switch i32 %kind, label %arm0 [
    i32 1, label %arm1
    i32 2, label %arm2
    i32 3, label %arm3
    i32 4, label %arm4
  ]

arm0:
  call void @note1()
  store volatile i8 3, ptr %p
  ret void

arm1:
  call void @note2()
  store volatile i8 3, ptr %p
  ret void

arm2:
  call void @note3()
  store volatile i8 3, ptr %p
  ret void

arm3:
  call void @note4()
  store volatile i8 3, ptr %p
  ret void

arm4:
  call void @note5()
  store volatile i8 3, ptr %p
  ret void
}
