"""Which of a project's compiler options are passed on: only those that `harmless` lists."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from ..choice import is_source
from ..drivers.clang import asks_for_a_gpu
from .harmless import CLANG, RUST_CODEGEN, any_of, is_safe_for_llvm

_WITH_VALUE = frozenset(
    """-I -F -isystem -iquote -idirafter -isysroot -include -imacros -iframework --sysroot -D -U -x
    -target -arch -mllvm -Xclang -o -MF -MT -MQ -MJ -L -l -T -u -z -B -G -Xlinker -Xassembler
    -Xpreprocessor -Xanalyzer -include-pch -ivfsoverlay -resource-dir --param --config
    --serialize-diagnostics -aux-info -dumpdir -dumpbase -wrapper -working-directory -ccc-install-dir
    -meabi -mthread-model""".split()
)
_WITHOUT_BEARING = any_of(
    r"""-[cSwv] -pipe -o.* -M.* -W.* -g.* -pedantic.* -[LlTuz].* -X(linker|assembler).* -static
    -shared -rdynamic -(no-)?pie -nostdlib -nostartfiles --serialize-diagnostics.* --driver-mode=g.*
    -Q.* -- -fuse-ld=.* -Xclang\0-fno-pch-timestamp
    -f(no-)?(diagnostics|color-diag|message-length|error-limit|max-errors|debug-|stack-usage|pch-).*
    -f\w+-prefix-map=.* -f(no-)?(caret-diagnostics|show-.*|standalone-debug|verbose-asm) -fintegrated-.*"""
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
    return bool(CLANG.fullmatch(joined))


def vet_clang(words: Iterable[str]) -> Vetted:
    groups = [group for group in _grouped(words) if not _WITHOUT_BEARING.fullmatch("\0".join(group))]
    is_gpu = asks_for_a_gpu([*chain.from_iterable(groups)])
    passed = {g for g in groups if _may_pass(g) and not (is_gpu and re.match("-m.*native", g[0]))}
    dropped = (" ".join(group) for group in groups if group not in passed)
    return Vetted(tuple(group for group in groups if group in passed), tuple(dropped))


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
                else RUST_CODEGEN.fullmatch(value)
            )
        elif name == "--target":
            passes = bool(re.fullmatch(r"[\w-]+(\.(?!json)[\w-]+)*", value))
        else:
            passes = name == "--cfg" and re.fullmatch(r'\w+(="[\w.+-]*")?', value)
        if passes:
            options.append((word,) if name == "--target" else (name, value))
        elif name not in ("-L", "-l", "-A", "-W", "-D", "-F") and not key.startswith("link-"):
            dropped.append(f"{name} {value}" if name.startswith("-") and value else word)
    return Vetted(tuple(options), tuple(dropped))


def note_on_dropped(dropped: Iterable[str]) -> tuple[str, ...]:
    listed = ", ".join(dict.fromkeys(dropped))
    return (f"Left out, as mirls cannot tell that they load and write nothing: {listed}.",) * bool(listed)
