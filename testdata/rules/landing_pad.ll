; A base for a handler goes below its landingpad, whose clauses stay as they are.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

@kind = external constant ptr

declare i32 @__gxx_personality_v0(...)
declare void @risky()
declare void @report(i64, i64, ptr)

define void @handle() personality ptr @__gxx_personality_v0 {
entry:
  invoke void @risky() to label %out unwind label %pad
pad:
  %caught = landingpad { ptr, i32 }
    catch ptr @kind ; stays
    catch ptr inttoptr (i64 81985529216486895 to ptr) ; stays
  call void @report(i64 81985529216486895, i64 81985529216486903, ptr @kind) ; moves
  resume { ptr, i32 } %caught
out:
  ret void
}
