; llc turns an add in which no bit carries into an `or`, and AArch64 has to build most operands of those.
; So the base is not the round number below these three, although that is cheaper to build.
target triple = "aarch64-unknown-linux-gnu"

declare void @emit(i64, i64, i64)

define void @send() nounwind {
  tail call void @emit(i64 20015998304549, i64 20015998304581, i64 20015998304613) ; moves
  ret void
}
