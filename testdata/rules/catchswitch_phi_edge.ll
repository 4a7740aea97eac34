; One phi input arrives from a block that holds only a catchswitch.
; It stays a literal, or is computed in a block that dominates the catchswitch.
; options: --backend llc
; options: --backend simple
target triple = "x86_64-pc-windows-msvc"

declare i32 @__CxxFrameHandler3(...)
declare void @risky()
declare void @note(i64)

define void @layered() personality ptr @__CxxFrameHandler3 {
entry:
  invoke void @risky() to label %done unwind label %pick
pick:
  %cs = catchswitch within none [label %handler] unwind label %tidy
handler:
  %p = catchpad within %cs [ptr null, i32 64, ptr null]
  invoke void @note(i64 733445566778801) [ "funclet"(token %p) ] to label %leave unwind label %tidy
leave:
  catchret from %p to label %done
tidy:
  %why = phi i64 [ 733445566778817, %pick ], [ 733445566778833, %handler ]
  %c = cleanuppad within none []
  call void @note(i64 %why) [ "funclet"(token %c) ]
  cleanupret from %c unwind to caller
done:
  ret void
}
