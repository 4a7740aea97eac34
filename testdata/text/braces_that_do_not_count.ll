; A body ends at its own closing brace, whatever comments, strings and names hold. The attributes that
; freeze the second function come after both.
target triple = "aarch64-unknown-linux-gnu"

declare void @emit(i64, i64)

define void @first() { ; not the end: }
  /* nor is this }
     or this " */
  %"}" = add i64 1, 2 ; an unpaired "
  call void asm "}", "~{memory}"()
  call void @emit(i64 81985529216486895, i64 81985529216486903) ; moves
  ret void
}

define void @second() #0 {
  %pair = insertvalue { i8, <{ i8 }> } poison, i8 1, 0
  call void @emit(i64 81985529216486895, i64 81985529216486903) ; stays
  ret void
}

attributes #0 = { noinline optnone }
