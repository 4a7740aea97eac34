; A cast that loses its last user stays if a debug record names it.
; Each derived value takes the line of its user, and the base takes none.
; options: --backend simple
target triple = "aarch64-unknown-linux-gnu"

define void @poke(i64 %v) !dbg !3 {
entry:
  %port = inttoptr i64 81985529216486895 to ptr, !dbg !7 ; stays
    #dbg_value(ptr %port, !5, !DIExpression(), !7) ; stays
  store volatile i64 %v, ptr %port, !dbg !8 ; moves
  store volatile i64 %v, ptr inttoptr (i64 81985529216486903 to ptr), !dbg !9 ; moves
  ret void, !dbg !9
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "poke.c", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "poke", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DILocalVariable(name: "port", scope: !3, file: !1, line: 2, type: !6)
!6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!7 = !DILocation(line: 2, scope: !3)
!8 = !DILocation(line: 3, scope: !3)
!9 = !DILocation(line: 4, scope: !3)
