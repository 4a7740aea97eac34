; The loop has two entries. The constants are built above both.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @tangle(i1 %c, i64 %x) {
entry:
  br i1 %c, label %ping, label %pong
ping:
  %i = phi i64 [ %x, %entry ], [ %b, %pong ]
  %a = xor i64 %i, 81985529216486895 ; moves
  br label %pong
pong:
  %j = phi i64 [ %x, %entry ], [ %a, %ping ]
  %b = mul i64 %j, 81985529216486903 ; moves
  %done = icmp eq i64 %b, 0
  br i1 %done, label %out, label %ping
out:
  ret i64 %j
}
