; CodeGenPrepare gives offsets that are out of reach a common base. Any other back end needs ours.
; options: --backend llc
; options: --backend simple
target triple = "riscv64-unknown-linux-gnu"

define void @update(ptr %p, i32 %x) #0 {
  %f40000 = getelementptr inbounds i8, ptr %p, i64 40000
  store volatile i32 %x, ptr %f40000
  %f40008 = getelementptr inbounds i8, ptr %p, i64 40008
  store volatile i32 %x, ptr %f40008
  %f40016 = getelementptr inbounds i8, ptr %p, i64 40016
  store volatile i32 %x, ptr %f40016
  %f40024 = getelementptr inbounds i8, ptr %p, i64 40024
  store volatile i32 %x, ptr %f40024
  ret void
}

attributes #0 = { nounwind optsize "target-features"="+m,+a,+c" }
