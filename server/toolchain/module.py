"""The embedded IR module, cut down to what one machine function needs."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...ir.llvm.module import Module

_DEFINE = re.compile(
    r"(\s*define\s+)"
    r"(?:(private|internal)\s+|(?:available_externally|external|weak(?:_odr)?|linkonce(?:_odr)?)\s+)?"
    r"(dso_local\s+)?"
)
_NAME = re.compile(r'@(?:"[^"]*"|[-\w.$]+)')
_COMDAT = re.compile(r'("[^"]*")|\scomdat(?:\s*\([^)]*\))?(?=\s)')
_ALIAS = re.compile(rf"(\s*{_NAME.pattern}\s*=\s*)([\w\s]*?)\b(?:alias|ifunc)\s")
_CPU = re.compile(r'"(?:target|tune)-cpu"\s*=\s*"[^"]*"')
# Recent additions to the IR. They inform optimisations that are over by the time there is MIR.
_RECENT = re.compile(
    r'(c?"[^"\n]*")'
    r"| (?:captures\([^)]*\)|initializes\((?:\([^)]*\),? ?)*\)|range\(i\d+ [^)]*\))"
    r"| (?:dead_on_return|dead_on_unwind|nocreateundeforpoison|samesign|nneg|disjoint)\b"
    r"|(?<=getelementptr)(?: inbounds| nuw| nusw)+"
    r"|, (?:errnomem|target_mem\d): \w+|(?<=memory\()(?:errnomem|target_mem\d): \w+, "
    r"|, (?:atomGroup|atomRank|keyInstructions): \w+"
)


def for_function(lines: Sequence[str], name: str, without_cpu: bool) -> str:
    """Other functions become stubs that llc generates no code for. Names and metadata keep their numbers.

    `without_cpu` drops the attributes that would beat `-mcpu`.
    """
    text = "".join(_stubbed([line for line in lines if not line.startswith("...")], name))
    return (_CPU.sub("", text) if without_cpu else text).lstrip("\ufeff").rstrip() + "\n...\n"


def _stubbed(lines: Sequence[str], name: str) -> Iterator[str]:
    with_labels = set(re.findall(rf"blockaddress\(\s*({_NAME.pattern})", "".join(lines)))
    row = 0
    while row < len(lines):
        line, row = lines[row], row + 1
        if alias := _ALIAS.match(line):
            # An alias needs a definition to point to.
            local = re.search(r"\b(private|internal|hidden|dso_local)\b", alias[2])
            yield f"{alias[1]}external {'dso_local ' * bool(local)}global i8\n"
        elif (define := _DEFINE.match(line)) and (symbol := _NAME.search(line)) and not _is(symbol[0], name):
            rest = _COMDAT.sub(r"\1", line[define.end() :])
            yield f"{define[1]}available_externally {'dso_local ' * bool(define[2] or define[3])}{rest}"
            if symbol[0] not in with_labels and (end := _end_of_body(lines, row)):
                yield f"{define[1].partition('define')[0]}  unreachable\n"
                row = end
        else:
            yield line


def _is(symbol: str, name: str) -> bool:
    return Module([f"define void {symbol}("]).defines(name)


def _end_of_body(lines: Sequence[str], first: int) -> int | None:
    """The row of the closing brace. A body that is not laid out as llc prints it stays whole."""
    if lines[first - 1].rstrip().endswith("{"):
        for row in range(first, len(lines)):
            if lines[row].strip() == "}":
                return row
            if _DEFINE.match(lines[row]):
                break
    return None


def for_older_llc(text: str) -> str:
    text = _RECENT.sub(r"\1", text).replace('"non-leaf-no-reserve"', '"non-leaf"')
    text = re.sub(r"memory\((?:errnomem|target_mem\d): \w+\)", "", text)
    text = re.sub(r"(!DILabel\(.*, line: \d+), .*\)", r"\1)", text)
    # These intrinsics have lost an argument. As plain functions they have no signature to meet.
    return text.replace("@llvm.lifetime.", "@lifetime.")
