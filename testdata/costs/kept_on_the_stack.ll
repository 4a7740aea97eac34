; Six values live across each call, so llc would build the mask again after every one. Behind
; assembly, it is kept on the stack instead, where an `and` can read it.
target triple = "x86_64-unknown-linux-gnu"

declare i64 @next()
declare void @emit(i64, i64, i64, i64, i64, i64)

define void @masked(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f, i1 %go) nounwind optsize {
entry:
  br i1 %go, label %step0, label %out
step0:
  %x0 = call i64 @next()
  %m0 = and i64 %x0, 6148914691236517205 ; moves
  %z0 = icmp eq i64 %m0, %a
  br i1 %z0, label %out, label %step1
step1:
  %x1 = call i64 @next()
  %m1 = and i64 %x1, 6148914691236517205 ; moves
  %z1 = icmp eq i64 %m1, %a
  br i1 %z1, label %out, label %step2
step2:
  %x2 = call i64 @next()
  %m2 = and i64 %x2, 6148914691236517205 ; moves
  %z2 = icmp eq i64 %m2, %a
  br i1 %z2, label %out, label %step3
step3:
  %x3 = call i64 @next()
  %m3 = and i64 %x3, 6148914691236517205 ; moves
  %z3 = icmp eq i64 %m3, %a
  br i1 %z3, label %out, label %step4
step4:
  %x4 = call i64 @next()
  %m4 = and i64 %x4, 6148914691236517205 ; moves
  %z4 = icmp eq i64 %m4, %a
  br i1 %z4, label %out, label %done
done:
  call void @emit(i64 %a, i64 %b, i64 %c, i64 %d, i64 %e, i64 %f)
  br label %out
out:
  ret void
}
