; LLVM 14 rejects a gap in the numbers, so new values get names and a numbered cast stays
; when it loses its last user. The add has a number that the text does not show.
; llvm: 14
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @numbered(i64 %0) {
  %2 = inttoptr i64 81985529216486895 to i64* ; stays
  %named = inttoptr i64 81985529216486903 to i64*
  store volatile i64 %0, i64* %2 ; moves
  add i64 %0, 81985529216486911 ; moves
  br label %4

4:
  store volatile i64 %3, i64* %named ; moves
  ret i64 %3
}
