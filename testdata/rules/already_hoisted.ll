; The input already hides one constant behind a bitcast.
; A second run of the pass adds no bitcast of a bitcast and changes nothing further.
; options: --backend llc
; options: --backend simple
target triple = "riscv64-unknown-linux-gnu"

define i64 @again(i64 %x, i64 %y) #0 {
entry:
  %k = bitcast i64 305419911 to i64 ; stays
  %a = xor i64 %x, %k ; stays
  %k8 = add i64 %k, 8 ; stays
  %b = xor i64 %y, %k8 ; stays
  %r = mul i64 %a, %b
  ret i64 %r
}

attributes #0 = { nounwind "target-features"="+m,+a,+c" }
