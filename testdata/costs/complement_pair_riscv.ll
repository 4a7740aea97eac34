; One mask is the complement of the other. llc folds a complement that is added back into
; a constant of its own, which the plan must price.
target triple = "riscv64-unknown-linux-gnu"

define i64 @lanes(i64 %v) #0 {
  %low = and i64 %v, 9187201950435737471
  %sum = add nuw i64 %low, 9187201950435737471
  %r = and i64 %sum, -9187201950435737472
  ret i64 %r
}

attributes #0 = { nounwind "target-features"="+m,+a,+c" }
