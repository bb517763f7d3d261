; Every statement of the grammar, also as people lay it out by hand. llvm-as-22 accepts this file.
source_filename = "every form.c"
target triple = "x86_64-unknown-linux-gnu"
module asm "; no comment"

%pair = type { i32, ptr }
%"odd name" = type <{ i8, [2 x <4 x float>] }>
%hidden = type opaque
%0 = type { %pair }
$shared = comdat any

@text = private unnamed_addr constant [5 x i8] c"a;%b\00", align 1
@extern = external thread_local(initialexec) addrspace(1) global i32
@table = internal global [2 x ptr] [
  ptr blockaddress(@jumps, %far),
  ptr getelementptr inbounds nuw (i8, ptr @text, i64 1)
], section ".data.rel", !note !0
@nested = global %pair {
  i32 -1,
  ptr null
}
@shared = linkonce_odr global i64 ptrtoint (ptr @text to i64), comdat
@other = alias i64, ptr @shared
@floats = global { half, double, x86_fp80 } { half 0xH3C00, double -1.5e+00, x86_fp80 0xK3FFF8000000000000000 }

declare i32 @printf(ptr noundef readonly captures(none), ...) #0
declare !note !0 fastcc range(i32 0, 8) i32 @pick(ptr byval(%pair) align 8)
declare i32 @personality(...)
declare target("spirv.Event") @event(target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0))

define i32 @one_line(i32) { ret i32 %0 }

define float @arithmetic(i32 %a,
                         float %"b c",
                         <4 x i32> %v) #0
{
entry: %sum = add nuw nsw i32 %a, u0x10
  %pair = or disjoint i32 %sum, 1 ; a value with the name of a type
  %less = icmp samesign ult i32 %pair, %a
  %wide = zext nneg i32 %sum to i64
  %real = sitofp i64 %wide to float
  %neg = fneg fast float %real
  %ord = fcmp nnan olt float %neg, %"b c" /* between */
  %both = select i1 %less, i1 %ord, i1 false
  %cold = freeze i1 %both
  %lanes = icmp eq <4 x i32> %v, splat (i32 1)
  %lane = extractelement <4 x i1> %lanes, i64 0
  %put = insertelement <4 x i32> poison, i32 %a, i64 0
  %half = shufflevector <4 x i32> %put, <4 x i32> %v, <2 x i32> <i32 0, i32 5>
  %twice = shl <2 x i32> %half, %half
  mul i32 %a, %a
  %5 = udiv exact i32 %0, 2
  %made = insertvalue %pair undef, i32 %5, 0
  %part = extractvalue %pair %made, 0
  %max = call i32 @llvm.smax.i32(i32 %part, i32 0)
  ret float %neg
}

define void @memory(ptr %p, i32 %n) !dbg !3 {
  %slot = alloca %pair, i32 %n, align 8
    #dbg_declare(ptr %slot, !5, !DIExpression(DW_OP_plus_uconst, 4), !6)
  %field = getelementptr inbounds %pair, ptr %slot, i64 0, i32 1
  %seen = load atomic volatile i32, ptr %p syncscope("singlethread") acquire, align 4, !dbg !6
    #dbg_value(!DIArgList(i32 %seen, i32 %n), !5, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !6)
  store i32 %seen, ptr %field, align 4, !nontemporal !{i32 1}
  %old = atomicrmw xor ptr %p, i32 1 monotonic
  %swap = cmpxchg weak ptr %p, i32 %old, i32 0 acq_rel monotonic, align 4
  %done = extractvalue { i32, i1 } %swap, 1
  fence seq_cst
  %next = va_arg ptr %p, double
  %count = tail call i32 (ptr, ...) @printf(ptr @text,
                                            double %next) nounwind [ "deopt"(i1 %done) ]
  call void asm sideeffect "mov %0, $0; ret", "r"(i32 %count)
  ret void
}

define i32 @jumps(i32 %x, ptr %to) personality ptr @personality {
entry:
  switch i32 %x, label %join [
    i32 0, label %call

    ; a comment among the cases
    i32 1, label %join
    i32 2, label %"far away"
  ], !prof !1
call:
  %got = invoke fastcc i32 @pick(ptr byval(%pair) align 8 %to)
          to label %join unwind label %pad
pad:
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr null
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
"far away":
  indirectbr ptr %to, [label %far]
far:
  callbr void asm "", "!i"() to label %join [label %far]
dead:
  %self = add i32 %self, %value
  unreachable
join:
  %value = phi i32 [ 0, %entry ], [ 0, %entry ],
                   [ %got, %call ], [ %x, %far ]
  ret i32 %value
}

define void @funclets() personality ptr @personality {
  invoke void @funclets() to label %out unwind label %dispatch
dispatch:
  %which = catchswitch within none [label %handler] unwind label %tidy
handler:
  %token = catchpad within %which [ptr null, i32 64, ptr null]
  catchret from %token to label %out
tidy:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
out:
  ret void
}

attributes #0 = { nounwind memory(argmem: readwrite, inaccessiblemem: read) alignstack=16
                  "frame-pointer"="all" }

!llvm.module.flags = !{!7}
!llvm.dbg.cu = !{!2}
!0 = !{!"a", null, ptr @text, !{}}
!1 = !{!"branch_weights", i32 1, i32 2, i32 3, i32 4}
!2 = distinct !DICompileUnit(language: DW_LANG_C11, file: !4, emissionKind: FullDebug)
!3 = distinct !DISubprogram(name: "memory", file: !4, type: !DISubroutineType(types: !{null}),
                            line: 1, flags: DIFlagPrototyped | DIFlagArtificial,
                            spFlags: DISPFlagDefinition, unit: !2)
!4 = !DIFile(filename: "every form.c", directory: "/")
!5 = !DILocalVariable(name: "slot", scope: !3)
!6 = !DILocation(line: 2, column: 3, scope: !3)
!7 = !{i32 2, !"Debug Info Version", i32 3}
