"""The words of LLVM IR, in releases 19 to 22."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TERMINATORS = _words(
    "ret br switch indirectbr invoke callbr resume unreachable catchswitch catchret cleanupret"
)
INTEGER_OPERATORS = _words("add sub mul udiv sdiv urem srem shl lshr ashr and or xor")
FLOAT_OPERATORS = _words("fadd fsub fmul fdiv frem fneg")
CASTS = _words(
    """trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr bitcast
    addrspacecast"""
)
OPCODES = (
    TERMINATORS
    | INTEGER_OPERATORS
    | FLOAT_OPERATORS
    | CASTS
    | _words(
        """icmp fcmp select phi freeze call va_arg alloca load store getelementptr fence cmpxchg atomicrmw
        extractelement insertelement shufflevector extractvalue insertvalue landingpad catchpad cleanuppad"""
    )
)
TAIL_MARKERS = _words("tail musttail notail")

FAST_MATH = _words("nnan ninf nsz arcp contract afn reassoc fast")
FLAGS = {
    **dict.fromkeys(["add", "sub", "mul", "shl", "trunc"], _words("nuw nsw")),
    **dict.fromkeys(["udiv", "sdiv", "lshr", "ashr"], _words("exact")),
    **dict.fromkeys([*FLOAT_OPERATORS, "fcmp", "fptrunc", "fpext", "select", "phi"], FAST_MATH),
    **dict.fromkeys(["zext", "uitofp"], _words("nneg")),
    **dict.fromkeys(["load", "store"], _words("atomic volatile")),
    "or": _words("disjoint"),
    "icmp": _words("samesign"),
    "getelementptr": _words("inbounds nusw nuw"),
    "alloca": _words("inalloca swifterror"),
    "cmpxchg": _words("weak volatile"),
    "atomicrmw": _words("volatile"),
}
"""The flags that may follow each opcode other than a call."""
PREDICATES = {
    "icmp": _words("eq ne ugt uge ult ule sgt sge slt sle"),
    "fcmp": _words("false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"),
    "atomicrmw": _words(
        """xchg add sub and nand or xor max min umax umin fadd fsub fmax fmin fmaximum fminimum uinc_wrap
        udec_wrap usub_cond usub_sat"""
    ),
}
ORDERINGS = _words("unordered monotonic acquire release acq_rel seq_cst syncscope")
TYPES = _words("i1 i8 i16 i32 i64 i128 ptr void half bfloat float double fp128 x86_fp80 ppc_fp128")
CONSTANTS = _words("true false null poison undef zeroinitializer")
DEBUG_RECORDS = _words("#dbg_value #dbg_declare #dbg_declare_value #dbg_assign #dbg_label")

LINKAGE = _words(
    """private internal available_externally linkonce linkonce_odr weak weak_odr common appending extern_weak
    external dso_local dso_preemptable default hidden protected dllimport dllexport thread_local unnamed_addr
    local_unnamed_addr externally_initialized addrspace section partition comdat code_model gc
    no_sanitize_address no_sanitize_hwaddress sanitize_address_dyninit"""
)
"""The linkages, and the other keywords of a global that are not attributes."""
CONVENTIONS = _words(
    """cc ccc fastcc coldcc tailcc ghccc anyregcc graalcc swiftcc swifttailcc hhvmcc hhvm_ccc cxx_fast_tlscc
    preserve_mostcc preserve_allcc preserve_nonecc cfguard_checkcc intel_ocl_bicc win64cc x86_64_sysvcc
    x86_stdcallcc x86_fastcallcc x86_thiscallcc x86_vectorcallcc x86_regcallcc x86_intrcc arm_apcscc
    arm_aapcscc arm_aapcs_vfpcc aarch64_vector_pcs aarch64_sve_vector_pcs aarch64_sme_preservemost_from_x0
    aarch64_sme_preservemost_from_x1 aarch64_sme_preservemost_from_x2 msp430_intrcc avr_intrcc avr_signalcc
    ptx_kernel ptx_device spir_kernel spir_func amdgpu_vs amdgpu_ls amdgpu_hs amdgpu_es amdgpu_gs amdgpu_ps
    amdgpu_cs amdgpu_cs_chain amdgpu_cs_chain_preserve amdgpu_kernel amdgpu_gfx amdgpu_gfx_whole_wave
    m68k_rtdcc riscv_vector_cc riscv_vls_cc cheriot_compartmentcallcc cheriot_compartmentcalleecc
    cheriot_librarycallcc"""
)
ATTRIBUTES = _words(
    """align alignstack allocalign allockind allocptr allocsize alwaysinline argmemonly builtin byref byval
    captures cold convergent coro_elide_safe coro_only_destroy_when_complete dead_on_return dead_on_unwind
    dereferenceable dereferenceable_or_null disable_sanitizer_instrumentation elementtype
    fn_ret_thunk_extern hot hybrid_patchable immarg inaccessiblemem_or_argmemonly inaccessiblememonly
    inalloca initializes inlinehint inreg jumptable memory minsize mustprogress naked nest noalias nobuiltin
    nocallback nocapture nocf_check nocreateundeforpoison nodivergencesource noduplicate noext nofpclass
    nofree noimplicitfloat noinline nomerge nonlazybind nonnull noprofile norecurse noredzone noreturn
    nosanitize_bounds nosanitize_coverage nosync noundef nounwind null_pointer_is_valid optdebug
    optforfuzzing optnone optsize preallocated presplitcoroutine range readnone readonly returned
    returns_twice safestack sanitize_address sanitize_alloc_token sanitize_hwaddress sanitize_memory
    sanitize_memtag sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking sanitize_thread
    sanitize_type shadowcallstack signext skipprofile speculatable speculative_load_hardening sret ssp sspreq
    sspstrong strictfp swiftasync swifterror swiftself uwtable vscale_range willreturn writable writeonly
    zeroext"""
)

FORMS = {
    **{name: f"{name} TYPE A, B" for name in INTEGER_OPERATORS | FLOAT_OPERATORS},
    **{name: f"{name} TYPE VALUE to TYPE" for name in CASTS},
    **{name: f"{name} TYPE VALUE" for name in ("fneg", "freeze", "resume", "ret")},
    **{name: f"{name} PREDICATE TYPE A, B" for name in ("icmp", "fcmp")},
    **{name: f"{name} within PARENT [ARGUMENTS]" for name in ("catchpad", "cleanuppad")},
    **{
        form.split()[0]: form.strip()
        for form in """br i1 CONDITION, label %TRUE, label %FALSE
        switch TYPE VALUE, label %DEFAULT [ TYPE CASE, label %BLOCK ... ]
        indirectbr ptr ADDRESS, [ label %BLOCK, ... ]
        unreachable
        select i1 CONDITION, TYPE A, TYPE B
        phi TYPE [ VALUE, %BLOCK ], ...
        call TYPE @FUNCTION(TYPE VALUE, ...)
        invoke TYPE @FUNCTION(TYPE VALUE, ...) to label %NORMAL unwind label %PAD
        callbr TYPE asm "TEXT", "CONSTRAINTS"(TYPE VALUE, ...) to label %NEXT [ label %BLOCK, ... ]
        va_arg ptr LIST, TYPE
        alloca TYPE, align N
        load TYPE, ptr ADDRESS, align N
        store TYPE VALUE, ptr ADDRESS, align N
        getelementptr TYPE, ptr BASE, TYPE INDEX, ...
        fence ORDERING
        cmpxchg ptr ADDRESS, TYPE OLD, TYPE NEW ORDERING ORDERING
        atomicrmw OPERATION ptr ADDRESS, TYPE VALUE ORDERING
        extractelement TYPE VECTOR, TYPE INDEX
        insertelement TYPE VECTOR, TYPE VALUE, TYPE INDEX
        shufflevector TYPE A, TYPE B, TYPE MASK
        extractvalue TYPE AGGREGATE, INDEX
        insertvalue TYPE AGGREGATE, TYPE VALUE, INDEX
        landingpad TYPE cleanup catch TYPE VALUE
        catchswitch within PARENT [ label %HANDLER, ... ] unwind to caller
        catchret from PAD to label %BLOCK
        cleanupret from PAD unwind to caller""".split("\n")
    },
}
"""How each instruction is usually written."""

NODES = _words(
    """DIArgList DIAssignID DIBasicType DICommonBlock DICompileUnit DICompositeType DIDerivedType DIEnumerator
    DIExpression DIFile DIFixedPointType DIGenericSubrange DIGlobalVariable DIGlobalVariableExpression
    DIImportedEntity DILabel DILexicalBlock DILexicalBlockFile DILocalVariable DILocation DIMacro DIMacroFile
    DIModule DINamespace DIObjCProperty DIStringType DISubprogram DISubrange DISubrangeType DISubroutineType
    DITemplateTypeParameter DITemplateValueParameter GenericDINode"""
)
FIELDS = _words(
    """align allocated annotations apinotes arg associated atomGroup atomRank attributes baseType bias
    bitStride cc checksum checksumkind column configMacros containingType coroSuspendIdx count dataLocation
    dataSize debugInfoForProfiling declaration defaulted denominator directory discriminator
    dwarfAddressSpace dwoId elements emissionKind encoding entity enumKind enums exportSymbols expr extraData
    factor file filename flags getter globals header identifier imports includePath inlinedAt isArtificial
    isDecl isDefinition isImplicitCode isLocal isOptimized isUnsigned keyInstructions kind language line
    linkageName lowerBound macros name nameTableKind nodes num_extra_inhabitants numerator offset operands
    producer ptrAuthAuthenticatesNullValues ptrAuthExtraDiscriminator ptrAuthIsAddressDiscriminated
    ptrAuthIsaPointer ptrAuthKey rangesBaseAddress rank retainedNodes retainedTypes runtimeLang runtimeVersion
    scope scopeLine sdk setter size source sourceLanguageName sourceLanguageVersion specification spFlags
    splitDebugFilename splitDebugInlining stride stringLength stringLengthExpression stringLocationExpression
    sysroot tag targetFuncName templateParams thisAdjustment thrownTypes type types unit upperBound value var
    virtualIndex virtuality vtableHolder"""
)
"""The field names of all kinds of metadata node, in one set."""
FIELD_VALUES = _words(
    """true false null NoDebug FullDebug LineTablesOnly DebugDirectivesOnly Default GNU None Apple Binary
    Decimal Rational"""
)
FIELD_VALUE_PREFIXES = ("DW_", "DIFlag", "DISPFlag", "CSK_")
