; Only the debug information names the array.
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @named(ptr addrspace(1) %out, i32 %i, i32 %j) !dbg !3 {
  %1 = alloca [1024 x i32]
    #dbg_declare(ptr %1, !5, !DIExpression(), !7)
  call void @llvm.memcpy.p0.p1.i64(ptr align 4 %1, ptr addrspace(1) align 4 %out, i64 4096, i1 false), !dbg !7
  %written = getelementptr i32, ptr %1, i32 %i, !dbg !8
  store i32 1, ptr %written, !dbg !8
  %read = getelementptr i32, ptr %1, i32 %j, !dbg !8
  %value = load i32, ptr %read, !dbg !8
  store i32 %value, ptr addrspace(1) %out, !dbg !8
  ret void
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "named.zig", directory: "/src")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "named", file: !1, line: 4, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocalVariable(name: "weights", scope: !3, file: !1, line: 5, type: !6)
!6 = !DIBasicType(name: "array", size: 32768)
!7 = !DILocation(line: 5, scope: !3)
!8 = !DILocation(line: 7, scope: !3)
