"""Which of a project's compiler options are passed on: only kinds known to load and write nothing."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from ..choice import is_source


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile("|".join(words.split()), re.DOTALL)


_WITH_VALUE = frozenset(
    """-I -F -isystem -iquote -idirafter -isysroot -include -imacros -iframework --sysroot -D -U -x
    -target -arch -mllvm -Xclang -o -MF -MT -MQ -MJ -L -l -T -u -z -B -G -Xlinker -Xassembler
    -Xpreprocessor -Xanalyzer -include-pch -ivfsoverlay -resource-dir --param --config
    --serialize-diagnostics -aux-info -dumpdir -dumpbase -wrapper -working-directory -ccc-install-dir
    -meabi -mthread-model""".split()
)
_PASSED = _any_of(
    r"""(-[IF]|-i(system|quote|dirafter|sysroot|nclude|macros|framework)|--sysroot)\0.* -[IF].+
    -i(system|quote|dirafter)[/.\\].* --(sysroot|gcc-toolchain|gcc-install-dir)=.* -[DU].+ -O\w*
    -x\0?c(\+\+)? --?std(lib)?=[\w+:]+ (-target\0|--target=|-arch\0|-meabi\0|-mthread-model\0)[\w.-]+
    -G\0?\d+ -E[BL] -ansi -pthread -pg -trigraphs -undef -nostd(lib)?inc(\+\+)? -nobuiltininc
    -m(?!llvm|odule|lir|mlir)[\w.+-]+(=[\w.+,:-]+)? -f[\w+-]+
    -f(align-[a-z]+|cf-protection|fp-[a-z-]+|denormal-fp-math)=[\w,:-]+
    -f(excess-precision|complex-arithmetic|visibility|tls-model)=[\w-]+
    -f(pack-struct|strict-flex-arrays|trivial-auto-var-init|zero-call-used-regs|veclib|lto|patchable-function-entry)=[\w,-]+
    -f((no-)?sanitize(-trap|-recover)?|[a-z]+-depth|constexpr-steps|gnuc-version|ms-compatibility-version)=[\w,.-]+
    -fprofile(-instr|-sample)?-use=.* -Xclang\0-(disable-O0-optnone|disable-llvm-passes)"""
)
# These look like those that are passed, but write files or start other programs.
_NOT_PASSED = _any_of(
    r"""-include-pch.*
    -f[\w+-]*(plugin|module|dump|report|record|time-trace|stack-usage|coverage|profile-arcs)[\w-]*
    -f[\w-]*(offload|sycl|cuda|hip|-only|integrated|crash-diag|bitcode|thin|codegen-data|split-dwarf|temp-file)[\w-]*"""
)
_WITHOUT_BEARING = _any_of(
    r"""-[cSwv] -pipe -o.* -M.* -W.* -g.* -pedantic.* -[LlTuz].* -X(linker|assembler).* -static
    -shared -rdynamic -(no-)?pie -nostdlib -nostartfiles --serialize-diagnostics.* --driver-mode=g.*
    -Q.* -- -fuse-ld=.* -Xclang\0-fno-pch-timestamp
    -f(no-)?(diagnostics|color-diag|message-length|error-limit|max-errors|debug-|stack-usage|pch-).*
    -f\w+-prefix-map=.*"""
)
_LLVM_OPTION = re.compile(
    r"--?([a-z][\w-]*)(=(true|false|-?[\d.]+|never|always|default|greedy|basic|fast))?", re.I
)
_LLVM_OUTPUT = _any_of(
    """load plugin exec print dump view dot file dir path out(?!lin) log channel stat time debug
    report stop start remark"""
)
_RUST_CODEGEN = _any_of(
    r"""(opt-level|target-cpu|target-feature|overflow-checks|debug-assertions|panic|relocation-model|code-model)(=[\w.+,-]+)?
    (force-frame-pointers|force-unwind-tables|no-redzone|no-vectorize-\w+|jump-tables|soft-float)(=\w+)?"""
)


class Vetted(NamedTuple):
    options: tuple[tuple[str, ...], ...]
    """Each with its value."""
    dropped: tuple[str, ...]
    """Those that may have borne on the code."""


def _grouped(words: Iterable[str]) -> Iterator[tuple[str, ...]]:
    rest = iter(words)
    for word in rest:
        if word.startswith("-Wp,"):
            yield from ((part,) for part in word.split(",") if re.fullmatch("-[DU].+", part))
        elif word in _WITH_VALUE:
            value = next(rest, "")
            # CMake spells a precompiled header so. Its text serves as well, whoever compiled it.
            if word == "-Xclang" and value in ("-include", "-include-pch") and next(rest, "") == word:
                header = next(rest, "")
                yield from [(value, header)] * (value == "-include")
            else:
                yield word, value
        elif word.startswith("-") or not is_source(word):
            yield (word,)


def is_safe_for_llvm(option: str) -> bool:
    match = _LLVM_OPTION.fullmatch(option)
    return match is not None and not _LLVM_OUTPUT.search(match[1])


def _may_pass(group: tuple[str, ...]) -> bool:
    joined = "\0".join(group)
    # clang's second stage would read a value that starts with `@` as a file of options.
    hides_options = re.match(r"-[DU]\0?@" if joined[:2] in ("-D", "-U") else r"(?s)(-.|.*[\0=,])@", joined)
    if hides_options or not all(group) or any("\0" in word for word in group):
        return False
    if group[0] == "-mllvm":
        return is_safe_for_llvm(group[1])
    if group[0] != "-Xclang" and group[1:] and group[1].startswith("-"):
        return False
    return bool(_PASSED.fullmatch(joined)) and not _NOT_PASSED.fullmatch(joined)


def vet_clang(words: Iterable[str]) -> Vetted:
    groups = [group for group in _grouped(words) if not _WITHOUT_BEARING.fullmatch("\0".join(group))]
    dropped = (" ".join(group) for group in groups if not _may_pass(group))
    return Vetted(tuple(filter(_may_pass, groups)), tuple(dropped))


def command_line(options: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """An option that looks bare may take the next word, which must neither have a value nor be mirls's."""
    ordered = sorted(options, key=lambda option: option[0] not in ("-mllvm", "-Xclang"))
    return (*chain.from_iterable(ordered), "-w")


def vet_rustc(words: Iterable[str]) -> Vetted:
    options: list[tuple[str, ...]] = []
    dropped = []
    rest = iter(words)
    for word in rest:
        name, _, value = word.partition("=") if word.startswith("--") else (word[:2], "", word[2:])
        if name in ("-C", "--codegen", "-Z", "--cfg", "-L", "-l", "-A", "-W", "-D", "-F"):
            value = value or next(rest, "")
        key, _, llvm = value.partition("=")
        if name in ("-C", "--codegen"):
            passes = (
                all(map(is_safe_for_llvm, llvm.split()))
                if key == "llvm-args"
                else _RUST_CODEGEN.fullmatch(value)
            )
        else:
            passes = name == "--cfg" and re.fullmatch(r'\w+(="[\w.+-]*")?', value)
        if passes:
            options.append((name, value))
        elif name not in ("-L", "-l", "-A", "-W", "-D", "-F") and not key.startswith("link-"):
            dropped.append(f"{name} {value}" if name.startswith("-") and value else word)
    return Vetted(tuple(options), tuple(dropped))


def note_on_dropped(dropped: Iterable[str]) -> tuple[str, ...]:
    listed = ", ".join(dict.fromkeys(dropped))
    return (f"Left out, since a project's options could load code or write files: {listed}.",) * bool(listed)
