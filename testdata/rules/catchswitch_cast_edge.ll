; An address reaches a phi from a catchswitch block, which has no room for its cast.
; The uses in the two handlers have that block as their nearest dominator, which has no room for a base.
; options: --backend simple --for size
target triple = "x86_64-pc-windows-msvc"

declare i32 @__CxxFrameHandler3(...)
declare void @risky(ptr, ptr)

define void @handlers(ptr %out) personality ptr @__CxxFrameHandler3 {
entry:
  invoke void @risky(ptr inttoptr (i64 81985529216486895 to ptr), ptr inttoptr (i64 81985529216486903 to ptr)) to label %done unwind label %pick ; moves
pick:
  %cs = catchswitch within none [label %first, label %second] unwind label %tidy
first:
  %p = catchpad within %cs [ptr null, i32 64, ptr null]
  store volatile i64 -7046029254386353131, ptr %out
  catchret from %p to label %done
second:
  %q = catchpad within %cs [ptr null, i32 64, ptr null]
  store volatile i64 -7046029254386353131, ptr %out
  catchret from %q to label %done
tidy:
  %why = phi ptr [ inttoptr (i64 81985529216486895 to ptr), %pick ]
  %c = cleanuppad within none []
  store ptr %why, ptr %out
  cleanupret from %c unwind to caller
done:
  ret void
}
