; One constant is the other shifted, and reaches the sign bit.
; The shift between them carries no flag, and the users keep theirs.
; options: --backend simple
target triple = "riscv64-unknown-linux-gnu"

define i64 @wraps(i64 %x) "target-features"="+m,+c" {
entry:
  %a = add nsw i64 %x, 81985529216486895 ; moves
  %b = mul nuw i64 %a, -7952596333999229056 ; moves
  ret i64 %b
}
