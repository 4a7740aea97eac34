; The three failures end alike, so llc keeps one copy of the address and the store.
target triple = "thumbv7m-none-eabi"

@last_error = external dso_local global i32

define i32 @check(i32 %a, i32 %b, i32 %c) nounwind optsize {
entry:
  switch i32 %a, label %fine [ i32 3, label %first  i32 20, label %second  i32 90, label %third ]
first:
  store i32 %a, ptr @last_error
  br label %failed
second:
  store i32 %b, ptr @last_error
  br label %failed
third:
  store i32 %c, ptr @last_error
  br label %failed
failed:
  ret i32 1
fine:
  ret i32 0
}
