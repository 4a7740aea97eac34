; Small offsets from the block of registers would let each access be compressed. But llc moves the `addi`
; that ends a base back into the offsets, so this one is computed by a shift instead.
target triple = "riscv32-unknown-none-elf"

define void @start(i32 %v) #0 {
entry:
  br label %wait
wait:
  %status = load volatile i32, ptr inttoptr (i32 1073752068 to ptr) ; moves
  %busy = icmp eq i32 %status, 0
  br i1 %busy, label %wait, label %ready
ready:
  store volatile i32 %v, ptr inttoptr (i32 1073752064 to ptr) ; moves
  store volatile i32 %v, ptr inttoptr (i32 1073752072 to ptr) ; moves
  store volatile i32 %v, ptr inttoptr (i32 1073752076 to ptr) ; moves
  store volatile i32 %v, ptr inttoptr (i32 1073752080 to ptr) ; moves
  store volatile i32 %status, ptr inttoptr (i32 1073752068 to ptr) ; moves
  ret void
}

attributes #0 = { nounwind optsize "target-features"="+m,+a,+c" }
