; clang-22 --target=thumbv7em-none-eabi -Os -mexecute-only -Wno-override-module
; A function that names no features has those of the command line, which forbid a literal pool.
; lacks: .word
target triple = "thumbv7em-unknown-none-eabi"

@low = external global i32
@high = external global i32

define i32 @span() nounwind optsize {
  %low = load i32, ptr @low
  %high = load i32, ptr @high
  %span = sub i32 %high, %low
  ret i32 %span
}
