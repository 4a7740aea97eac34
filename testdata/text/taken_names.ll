; New names avoid those of parameters, blocks and values, quoted or not.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

@"const" = constant [8 x i8] c"; %const"

define i64 @"taken names"(i64 %const) {
const1:
  %"const2" = xor i64 %const, 81985529216486895 ; moves
  %const3.8 = mul i64 %const2, 81985529216486903 ; moves
  br label %"a \22quoted\22; label"
"a \22quoted\22; label":
  ret i64 %const3.8
}
