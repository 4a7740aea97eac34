; The debug record keeps its literal and does not count as a use.
; A base placed in the entry block does not take the line of either branch.
; options: --backend llc
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define i64 @lines(i64 %x, i1 %c) #0 !dbg !3 {
entry:
    #dbg_value(i64 161803398874989, !6, !DIExpression(), !8) ; stays
  %s = xor i64 %x, 161803398874989, !dbg !8
  br i1 %c, label %yes, label %no, !dbg !8
yes:
  %a = mul i64 %s, 161803398874997, !dbg !9
  ret i64 %a, !dbg !9
no:
  %b = and i64 %s, 161803398875005, !dbg !10
  ret i64 %b, !dbg !10
}

attributes #0 = { nounwind }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "lines.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "lines", file: !1, line: 10, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !5)
!5 = !{!7}
!6 = !DILocalVariable(name: "seed", scope: !3, file: !1, line: 11, type: !7)
!7 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!8 = !DILocation(line: 11, scope: !3)
!9 = !DILocation(line: 13, scope: !3)
!10 = !DILocation(line: 15, scope: !3)
