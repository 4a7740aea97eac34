; What the parser only carries as text is never rewritten.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

@anchor = external global i8

define i64 @opaque(i64 %x, ptr %p) {
entry:
  %a = xor i64 %x, add (i64 ptrtoint (ptr @anchor to i64), i64 81985529216486895) ; stays
  store volatile i64 %a, ptr addrspace(1) inttoptr (i64 81985529216486895 to ptr addrspace(1)) ; stays
  store volatile i256 1606938044258990275541962092341162602522202993782792835301377, ptr %p ; stays
  %b = xor i64 %a, 81985529216486895 ; moves
  %c = mul i64 %b, 81985529216486895 ; moves
  ret i64 %c
}
