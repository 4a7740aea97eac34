; A symbol that another object may define is loaded from the GOT, and llc shares that load unaided.
; A local one is built anew in each block.
target triple = "riscv64-unknown-linux-gnu"

@shared = external global i32
@local = external dso_local global i32
declare void @a(ptr)
declare void @b(ptr)
declare void @c(ptr)

define void @preemptible(i32 %x) #0 {
entry:
  switch i32 %x, label %out [ i32 1, label %a  i32 20, label %b  i32 300, label %c ]
a:
  call void @a(ptr @shared)
  store volatile i32 %x, ptr @shared
  call void @a(ptr @shared)
  br label %out
b:
  call void @b(ptr @shared)
  store volatile i32 %x, ptr @shared
  call void @b(ptr @shared)
  br label %out
c:
  call void @c(ptr @shared)
  store volatile i32 %x, ptr @shared
  call void @c(ptr @shared)
  br label %out
out:
  ret void
}

define void @own(i32 %x) #0 {
entry:
  switch i32 %x, label %out [ i32 1, label %a  i32 20, label %b  i32 300, label %c ]
a:
  call void @a(ptr @local)
  store volatile i32 %x, ptr @local
  call void @a(ptr @local)
  br label %out
b:
  call void @b(ptr @local)
  store volatile i32 %x, ptr @local
  call void @b(ptr @local)
  br label %out
c:
  call void @c(ptr @local)
  store volatile i32 %x, ptr @local
  call void @c(ptr @local)
  br label %out
out:
  ret void
}

attributes #0 = { nounwind optsize "target-features"="+m,+a,+c" }

!llvm.module.flags = !{!0}
!0 = !{i32 8, !"PIC Level", i32 2}
