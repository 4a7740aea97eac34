; llc runs EarlyCSE for PowerPC just before it selects instructions, which would fold a bitcast.
; Empty assembly holds.
target triple = "powerpc64le-unknown-linux-gnu"

declare void @emit(i64, i64, i64)

define void @send() nounwind optsize {
entry:
  call void @emit(i64 2246800662264969608, i64 2246800662264969632, i64 2246800662264969664) ; moves
  ret void
}
