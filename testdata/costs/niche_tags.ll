; Three tags lie next to the sign bit. One base serves two of them, and is not kept across the call.
target triple = "x86_64-unknown-linux-gnu"

declare void @drop()

define void @map(ptr %out, ptr %in) #0 {
entry:
  %tag = load i64, ptr %in
  %none = icmp eq i64 %tag, -9223372036854775808
  br i1 %none, label %done, label %inner
inner:
  %q = getelementptr i8, ptr %in, i64 24
  %tag2 = load i64, ptr %q
  %err = icmp eq i64 %tag2, -9223372036854775807
  br i1 %err, label %bad, label %done
bad:
  tail call void @drop()
  br label %done
done:
  %r = phi i64 [ -9223372036854775807, %entry ], [ -9223372036854775806, %bad ], [ -9223372036854775808, %inner ]
  store i64 %r, ptr %out
  ret void
}

attributes #0 = { nounwind }
