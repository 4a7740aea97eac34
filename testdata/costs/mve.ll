; With MVE, llc simplifies every function before it selects instructions, which would fold a bitcast.
target triple = "thumbv8.1m.main-none-eabi"

declare void @emit(i32, i32, i32, i32)

define void @vectors() nounwind optsize "target-features"="+mve" {
  call void @emit(i32 305419896, i32 305419900, i32 305419904, i32 305419908) ; moves
  ret void
}

define void @scalars() nounwind optsize {
  call void @emit(i32 305419896, i32 305419900, i32 305419904, i32 305419908) ; moves
  ret void
}
