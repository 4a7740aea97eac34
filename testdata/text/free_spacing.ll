; What a person types: no triple, odd spacing, hexadecimal literals, and comments, which all survive.
; options: --target aarch64

define i64 @one_line(i64 %x){%a=xor i64 %x,81985529216486895 %b=mul i64 %a,81985529216486903 ret i64 %b} ; moves

define
  i64 @spread ( i64 %x )   ; über
{
	%a = xor i64 %x ,   ; the constant is on the next line
	         u0x0123456789ABCDEF ; moves

	; i64 81985529216486895 in a comment is no use ; stays
	%b = mul i64 %a , 81985529216486903 ; moves
	ret i64 %b
}
