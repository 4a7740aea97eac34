; In Arm mode llc predicates short blocks and merges their tails, so a small predicted saving is
; often lost. Three error codes stay literals, and only a clear gain earns a base.
target triple = "armv7a-none-eabi"

declare i32 @read_tag(ptr)

define i32 @small_gain(ptr %p, i32 %length) nounwind optsize {
entry:
  %is_empty = icmp slt i32 %length, 1
  br i1 %is_empty, label %done, label %tag
tag:
  %byte = load i8, ptr %p
  %is_wrong = icmp ne i8 %byte, 48
  br i1 %is_wrong, label %done, label %read
read:
  %failure = call i32 @read_tag(ptr %p)
  %has_failed = icmp ne i32 %failure, 0
  br i1 %has_failed, label %done, label %advance
advance:
  %size_field = getelementptr i8, ptr %p, i32 4
  %size = load i32, ptr %size_field
  %position_field = getelementptr i8, ptr %p, i32 8
  %position = load i32, ptr %position_field
  %end = add i32 %position, %size
  store i32 %end, ptr %position_field
  %count_field = getelementptr i8, ptr %p, i32 12
  %count = load i32, ptr %count_field
  %next_count = add i32 %count, 1
  store i32 %next_count, ptr %count_field
  %is_whole = icmp eq i32 %end, %length
  %status = select i1 %is_whole, i32 0, i32 -15718
  br label %done
done:
  %result = phi i32 [ -15712, %entry ], [ -15714, %tag ], [ %failure, %read ], [ %status, %advance ]
  ret i32 %result
}

define void @clear_gain(i32 %x) nounwind optsize {
  store volatile i32 %x, ptr inttoptr (i32 1073876996 to ptr) ; moves
  store volatile i32 %x, ptr inttoptr (i32 1073877004 to ptr) ; moves
  store volatile i32 %x, ptr inttoptr (i32 1073877012 to ptr) ; moves
  ret void
}
