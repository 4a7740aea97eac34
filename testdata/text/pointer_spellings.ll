; Since LLVM 15 these are all one type. Each cast that replaces %named is spelled as its user spells it.
; options: --target aarch64 --backend simple
define void @spellings(i64 %x) {
  %named = inttoptr i64 81985529216486903 to i64*
  store volatile i64 %x, i8* %named ; moves
  store volatile i64 %x, ptr %named ; moves
  ret void
}
