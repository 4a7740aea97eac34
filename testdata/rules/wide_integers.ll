; The two i128 constants differ only above bit 64 and are not treated as neighbours.
; The i256 shift amounts stay literals. Every result keeps all of its bits.
; options: --backend llc
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define void @wide(ptr %p, ptr %q) #0 {
entry:
  %x = load i128, ptr %p
  %a = add i128 %x, 38861005101959077715659700143188916888
  %b = xor i128 %a, 38861005101959077734106444216898468504
  %c = add i128 %b, 38861005101959077715659700143188916893
  store i128 %c, ptr %p
  %y = load i256, ptr %q
  %l = shl i256 %y, 200 ; stays
  %r = ashr i256 %l, 200 ; stays
  store i256 %r, ptr %q
  ret void
}

attributes #0 = { nounwind }
