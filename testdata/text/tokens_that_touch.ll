; A name takes the place of a bracket, and a cast goes from between two words.
; Neither may run into the word that follows.
; options: --target aarch64 --backend simple
define void @touching(i64 %x, ptr %p) {
  store i64 %x, ptr inttoptr (i64 2246800662264969608 to ptr)store i64 %x, ptr %p%a = inttoptr i64 2246800662264969616 to ptr store i64 %x, ptr %a
  ret void
}
