; Globals, metadata, attributes and the instructions that the IR does not model come out as they went in.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

source_filename = "carried.c"
module asm "// 81985529216486895"

$pair = comdat any
%opaque = type opaque
%packed = type <{ i8, i64 }>

@table = private unnamed_addr constant [2 x i64] [i64 81985529216486895, i64 81985529216486903], section ".rodata.t", align 8, !note !0 ; stays
@pair = linkonce_odr global %packed <{ i8 1, i64 81985529216486895 }>, comdat ; stays
@alias = alias i64, getelementptr (i8, ptr @table, i64 8)
@resolved = ifunc void (), ptr @resolver
@labels = constant [1 x ptr] [ptr blockaddress(@everything, %next)]

define ptr @resolver() prefix i64 81985529216486895 { ; stays
  ret ptr null
}

define range(i64 0, 81985529216486895) i64 @everything(ptr noundef align 8 dereferenceable(16) %p, <vscale x 2 x i64> %s, double %d, ...) #0 {
entry:
  %old = atomicrmw volatile xchg ptr %p, i64 1 syncscope("singlethread") seq_cst, align 8
  %swap = cmpxchg weak ptr %p, i64 %old, i64 2 acq_rel monotonic
  %seen = extractvalue { i64, i1 } %swap, 0
  fence release
  %lane = extractelement <vscale x 2 x i64> %s, i64 1
  %frozen = freeze i64 %lane
  %negated = fneg fast double %d
  %sum = fadd nnan double %negated, 0x3FF3C0CA428C59FB ; stays
  %less = fcmp olt double %sum, 1.5e+10
  %argument = va_arg ptr %p, i64
  %a = xor i64 %seen, 81985529216486895, !note !0 ; moves
  indirectbr ptr blockaddress(@everything, %next), [label %next]
next:
  %b = mul i64 %a, 81985529216486903 ; moves
  ret i64 %b
}

attributes #0 = { nounwind memory(readwrite) uwtable(sync) "key"="81985529216486895" } ; stays

!0 = !{i64 81985529216486895, !"text"} ; stays
