; Each new cast spells the pointer type of its user. No symbol is shared, and LLVM 14 marks
; a coroutine with a string attribute.
; llvm: 14
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

%struct.uart = type { i32, [3 x i32] }

@count = global i32 0

define void @typed(%struct.uart** %slot, i32 %v) {
entry:
  store volatile i32 %v, i32* inttoptr (i64 81985529216486895 to i32*) ; moves
  store %struct.uart* inttoptr (i64 81985529216486903 to %struct.uart*), %struct.uart** %slot ; moves
  %handler = load volatile void (i32, i8*)*, void (i32, i8*)** inttoptr (i64 81985529216486911 to void (i32, i8*)**) ; moves
  call void %handler(i32 %v, i8* bitcast (i32* @count to i8*)) ; stays
  store volatile i32 %v, i32* getelementptr (%struct.uart, %struct.uart* inttoptr (i64 81985529216486895 to %struct.uart*), i64 0, i32 1, i64 2) ; stays
  ret void
}

define i64 @coroutine(i64 %x) "coroutine.presplit"="0" {
  %a = xor i64 %x, 81985529216486895 ; stays
  %b = mul i64 %a, 81985529216486903 ; stays
  ret i64 %b
}
