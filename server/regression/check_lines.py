"""FileCheck lines for a function's body, laid out as LLVM's `update_mir_test_checks.py` lays them out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence

_DEFINES = re.compile(r"\s*((?:(?:[a-z-]+ )*%\S+(?:\(<[^>]*>\))?(?:, )?)+) = (?:[a-z-]+ )*([A-Za-z]\w*)")
_REGISTER = re.compile(r'"[^"]*"|%\d+\b')
_SHORT_NAMES = {
    "IMPLICIT_DEF": "DEF",
    "GLOBAL_VALUE": "GV",
    "CONSTANT": "C",
    "FCONSTANT": "C",
    "MERGE_VALUES": "MV",
    "UNMERGE_VALUES": "UV",
    "INTRINSIC": "INT",
    "INTRINSIC_W_SIDE_EFFECTS": "INT",
    "INSERT_VECTOR_ELT": "IVEC",
    "EXTRACT_VECTOR_ELT": "EVEC",
    "SHUFFLE_VECTOR": "SHUF",
}


def is_one_block(body: Sequence[str]) -> bool:
    """Such a function's checks stand inside its block, and leave out the label."""
    return sum(line.lstrip().startswith("bb.") for line in body) == 1


def check_lines(prefix: str, name: str, body: Sequence[str], inside: bool = False) -> list[str]:
    """`body` is as llc prints it, less the indentation of its labels."""
    lines = [line.strip() for line in body[1:]] if inside and is_one_block(body) else list(body)
    while lines and not lines[-1].strip():
        lines.pop()
    suffixes = (f"{'-NEXT' * (index > 0)}: {pattern}" for index, pattern in enumerate(_patterns(lines)))
    return [f"; {prefix}-LABEL: name: {name}", *(f"; {prefix}{suffix}" for suffix in suffixes)]


def _variables(lines: Sequence[str]) -> dict[str, str]:
    """Each virtual register is named after the opcode that first defines it."""
    variables: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for defines in filter(None, map(_DEFINES.match, lines)):
        stem = _SHORT_NAMES.get(opcode := defines[2].removeprefix("G_"), opcode)
        stem += "_" * stem[-1].isdigit()
        for reg in _REGISTER.findall(defines[1]):
            if reg not in variables:
                variables[reg] = f"{stem}{counts[stem] or ''}"
                counts[stem] += 1
    return variables


def _patterns(lines: Sequence[str]) -> Iterator[str]:
    variables, bound = _variables(lines), set[str]()

    def variable(found: re.Match[str]) -> str:
        if found[0] not in variables:
            return found[0]
        pattern = "" if found[0] in bound else ":%[0-9]+"
        bound.add(found[0])
        return f"[[{variables[found[0]]}{pattern}]]"

    for line in lines:
        line = re.sub(r"\{\{|\[\[", lambda found: "{{" + re.escape(found[0]) + "}}", line.rstrip())
        yield _REGISTER.sub(variable, line) or "{{  $}}"
