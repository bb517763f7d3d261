"""The options of clang, LLVM and rustc that are known to load, run and write nothing.

An option that is missing here is left out with a note, so a new release of a compiler adds no danger.
In a pattern, NUL stands between an option and a value that is a word of its own.
"""

import re


def any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()), re.DOTALL)


# Each follows `-f` or `-fno-`.
_SWITCHES = any_of(
    r"""pic PIC pie PIE plt common ropi rwpi semantic-interposition direct-access-external-data emulated-tls
    (data|function)-sections unique-[a-z-]+-names separate-named-sections merge-(all-)?constants ident addrsig
    keep-(static-consts|persistent-storage-variables) zero-initialized-in-bss use-(cxa-atexit|init-array)
    visibility-[a-z-]+ auto-import autolink emit-all-decls force-(emit-vtables|enable-int128|dwarf-frame)
    builtin(-\w+)? freestanding hosted asm asm-blocks blocks declspec (gnu|gnu89)-[a-z-]+
    (ms|borland|zos|heinous-gnu)-(extensions|compatibility|volatile|define-stdc) permissive digraphs trigraphs
    char8_t dollars-in-identifiers operator-names access-control elide-constructors delayed-template-parsing
    coroutines coro-aligned-allocation concepts aligned-(allocation|new) sized-deallocation check-new
    new-infallible assume-[a-z-]+ assumptions threadsafe-statics c\+\+-static-destructors rtti(-data)?
    (cxx-|async-|dwarf-|sjlj-|seh-|wasm-|non-call-|ignore-)?exceptions (asynchronous-)?unwind-tables
    (un)?signed-(char|bitfields) short-(enums|wchar) pack-struct (pcc|reg)-struct-return aapcs-bitfield-[a-z]+
    fine-grained-bitfield-accesses writable-strings pascal-strings lax-vector-conversions enable-matrix
    altivec zvector fixed-(point|[a-z]+\d+) call-saved-x\d+ experimental-(library|isel)
    strict-(aliasing|enums|overflow|return|vtable-pointers|float-cast-overflow) (pointer|struct-path)-tbaa
    wrapv(-pointer)? trapv delete-null-pointer-checks finite-loops define-target-os-macros
    (fast|associative|reciprocal|rounding|trapping|signaling)-math math-errno finite-math-only approx-func
    unsafe-math-optimizations signed-zeros honor-(nans|infinities) cx-[a-z-]+ protect-parens
    inline(-functions|-hint-functions)? unroll-loops (tree-)?(slp-)?vectorize loop-interchange jump-tables
    omit-frame-pointer optimize-sibling-calls global-isel align-(functions|loops) split-machine-functions
    devirtualize-speculatively extend-variable-liveness
    stack-(protector(-all|-strong)?|clash-protection|size-section) split-stack cf-protection ptrauth-[a-z-]+
    aarch64-jump-table-hardening sanitize-[a-z+-]+ instrument-function[a-z-]+ xray-instrument
    profile-(instr-)?(use|generate) (auto-profile|profile-sample)-accurate openmp(-simd)?
    lto (fat-lto-objects|split-lto-unit|unified-lto|whole-program-vtables|virtual-function-elimination)"""
)
# Each follows `-f` or `-fno-`, and has a value of plain words.
_SETTINGS = any_of(
    r"""align-[a-z]+ cf-protection fp-[a-z-]+ denormal-fp-math excess-precision complex-arithmetic veclib
    visibility(-[a-z-]+)? tls-model pack-struct (max-type|new)-align(ment)? strict-flex-arrays lto
    trivial-auto-var-init(-max-size)? zero-call-used-regs patchable-function-entry lax-vector-conversions
    sanitize(-trap|-recover|-merge)? [a-z-]+-depth constexpr-steps (gnuc|msc|ms-compatibility|openmp)-version
    (input|exec)-charset clang-abi-compat c\+\+-(abi|static-destructors) inline-max-stacksize trap-function"""
)
CLANG = any_of(
    rf"""(-[IF]|-i(system|quote|dirafter|sysroot|nclude|macros|framework)|--sysroot)\0.* -[IF].+
    -i(system|quote|dirafter)[/.\\].* --(sysroot|gcc-toolchain|gcc-install-dir)=.* -[DU].+ -O\w*
    -x\0?c(\+\+)? --?std(lib)?=[\w+:]+ (-target\0|--target=|-arch\0|-meabi\0|-mthread-model\0)[\w.-]+
    -G\0?\d+ -E[BL] -ansi -pthread -pg -trigraphs -undef -nostd(lib)?inc(\+\+)? -nobuiltininc
    -m(?!llvm|odule|lir|mlir|igrate|ain-|ulti-lib)[\w.+-]+(=[\w.+,:-]+)?
    -f(no-)?({_SWITCHES.pattern}) -f(no-)?({_SETTINGS.pattern})=[\w.,:-]+
    -fprofile(-instr|-sample)?-use=.* -Xclang\0-(disable-O0-optnone|disable-llvm-passes)"""
)

# The switches and numbers that tune a back end or a transform. No value can name a file.
_LLVM_NAMES = any_of(
    r"""(x86|aarch64|sve|arm|thumb2?|t2|riscv|ppc|hexagon|systemz|mips|sparc|loongarch|wasm|bpf|amdgpu)-.+
    (enable|disable|stress|force|verify|align|max|min|allow|no)-.+ .+-(threshold|limit|cost|penalty)
    (inlin|unroll|vectoriz|slp|licm|gvn|loop|lsr|jump|switch|simplifycfg|instcombine|hoist|sink|speculat).*
    (ifcvt|eif|tail|branch|block-placement|select|cgp|combiner|machine|misched|post-ra|regalloc|stackmap).*
    (global|fast)-isel(-abort)? pgso hot-cold-split optimize-regalloc simplify-mir frame-pointer asm-verbose
    (data|function)-sections exception-model O\d (pipeliner|window|outliner|phi-elim|regbankselect)-.+
    polly polly-(process-unprofitable|parallel|tiling|vectorizer)"""
)
# Some options that match the families above write output or run another program. These words rule them out.
_LLVM_OUTPUT = any_of(
    """^load plugin ^exec print dump view dot (?<!pro)file path out(?!lin) log channel stats time debug
    report remark (?<![a-z])ml- interactive export import"""
)
_LLVM_OPTION = re.compile(r"--?([a-z][\w-]*)(=(-?[\d.]+|[a-z][a-z-]*))?", re.IGNORECASE)

# The harmless options of a link command. A value that was a word of its own has been joined to its option.
LINK_DRIVER = any_of("-shared -static(-pie)? -(no-)?pie -rdynamic -r -no(stdlib|startfiles|defaultlibs)")
LINKER = any_of(
    r"""-l:?[\w.+-]+ -[eu][\w.$]+ -E -B(no-)?symbolic[\w-]* -B(static|dynamic) -[()] --(start|end)-(group|lib)
    --(no-)?(whole-archive|as-needed|export-dynamic|gc-sections|undefined-version|fat-lto-objects)
    --(entry|undefined|wrap|defsym|export-dynamic-symbol|exclude-libs)=[\w.,*?$=+-]+
    -export-dynamic --allow-multiple-definition
    --lto-(CG)?O\d --(no-)?lto-whole-program-visibility --lto=(full|thin)
    --?plugin-opt=(O\d|thinlto|mcpu=[\w.-]+) -shared -(no-)?pie -static"""
)
LINKER_WITHOUT_BEARING = any_of(
    r"""-z.+ -O\d -[sSxX] -h.+ -m\w+ --?(soname|rpath(-link)?|Map|out-implib|dependency-file|icf|threads)=.*
    --(build-id|hash-style|compress-debug-sections|pack-dyn-relocs|sort-common|color-diagnostics)(=.*)?
    --(no-)?(undefined|fatal-warnings|allow-shlib-undefined|relax|eh-frame-hdr|gdb-index|warn-[\w-]+)
    --(strip-\w+|discard-\w+|print-[\w-]+|cref|(en|dis)able-new-dtags|(push|pop)-state)
    --thinlto-(jobs|cache-\w+)=.* --?plugin-opt=jobs=.*"""
)

RUST_CODEGEN = any_of(
    r"""(opt-level|target-cpu|target-feature|overflow-checks|debug-assertions|panic)(=[\w.+,-]+)?
    (relocation-model|code-model|lto|codegen-units|embed-bitcode|metadata|symbol-mangling-version)(=[\w-]+)?
    (force-frame-pointers|force-unwind-tables|no-redzone|no-vectorize-\w+|jump-tables|soft-float)(=[\w-]+)?
    (debuginfo|strip|prefer-dynamic|link-dead-code|control-flow-guard|linker-plugin-lto)(=[\w-]+)?"""
)


def is_safe_for_llvm(option: str) -> bool:
    if not (match := _LLVM_OPTION.fullmatch(option)):
        return False
    name = match[1]
    return name == "import-instr-limit" or bool(_LLVM_NAMES.fullmatch(name) and not _LLVM_OUTPUT.search(name))
