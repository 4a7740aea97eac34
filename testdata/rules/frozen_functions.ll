; Functions that are optnone, naked or a coroutine that is not yet split stay as they are,
; whether the attribute stands in the header or in a group.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

declare void @emit(i64, i64)

define void @unoptimized() noinline optnone {
  call void @emit(i64 81985529216486895, i64 81985529216486903) ; stays
  ret void
}

define void @unoptimized_by_group() #0 {
  call void @emit(i64 81985529216486895, i64 81985529216486903) ; stays
  ret void
}

define void @bare() naked {
  call void @emit(i64 81985529216486895, i64 81985529216486903) ; stays
  unreachable
}

define void @coroutine() presplitcoroutine {
  call void @emit(i64 81985529216486895, i64 81985529216486903) ; stays
  ret void
}

define void @ordinary() "note"="optnone" {
  call void @emit(i64 81985529216486895, i64 81985529216486903) ; moves
  ret void
}

attributes #0 = { noinline optnone }
