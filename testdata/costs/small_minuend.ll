; llc moves a minuend of one instruction into the offsets that follow, so only the wide one gets a base.
target triple = "riscv64-unknown-linux-gnu"

define void @small(ptr %p, i64 %x, i64 %n) #0 {
entry:
  switch i64 %x, label %out [ i64 1, label %a  i64 20, label %b  i64 50, label %c  i64 90, label %d ]
a:
  %a.left = sub i64 200, %n
  %a.at = getelementptr i8, ptr %p, i64 %a.left
  store i8 0, ptr %a.at
  br label %out
b:
  %b.left = sub i64 200, %n
  %b.at = getelementptr i16, ptr %p, i64 %b.left
  store i8 0, ptr %b.at
  br label %out
c:
  %c.left = sub i64 200, %n
  %c.at = getelementptr i32, ptr %p, i64 %c.left
  store i8 0, ptr %c.at
  br label %out
d:
  %d.left = sub i64 200, %n
  %d.at = getelementptr i64, ptr %p, i64 %d.left
  store i8 0, ptr %d.at
  br label %out
out:
  ret void
}

define void @wide(ptr %p, i64 %x, i64 %n) #0 {
entry:
  switch i64 %x, label %out [ i64 1, label %a  i64 20, label %b  i64 50, label %c  i64 90, label %d ]
a:
  %a.left = sub i64 81985529216486895, %n
  %a.at = getelementptr i8, ptr %p, i64 %a.left
  store i8 0, ptr %a.at
  br label %out
b:
  %b.left = sub i64 81985529216486895, %n
  %b.at = getelementptr i16, ptr %p, i64 %b.left
  store i8 0, ptr %b.at
  br label %out
c:
  %c.left = sub i64 81985529216486895, %n
  %c.at = getelementptr i32, ptr %p, i64 %c.left
  store i8 0, ptr %c.at
  br label %out
d:
  %d.left = sub i64 81985529216486895, %n
  %d.at = getelementptr i64, ptr %p, i64 %d.left
  store i8 0, ptr %d.at
  br label %out
out:
  ret void
}

attributes #0 = { nounwind optsize "target-features"="+m,+a,+c" }
