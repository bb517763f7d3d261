"""The YAML keys of a function, against those that llc knows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from ..problem import Flaw, Problem, Severity, unknown
from ..text.section import Section

_VALUES = {
    "true or false": re.compile(r"true|false|yes|no|on|off|y|n", re.IGNORECASE),
    "a number": re.compile(r"-?(?:\d+|0x[0-9a-fA-F]+)"),
}
_FLAG, _NUMBER = _VALUES
Schema = Mapping[str, Any]


def _schema(flags: str = "", numbers: str = "", others: str = "", **nested: Schema) -> Schema:
    return {
        **dict.fromkeys(flags.split(), _FLAG),
        **dict.fromkeys(numbers.split(), _NUMBER),
        **dict.fromkeys(others.split()),
        **nested,
    }


_DEBUG_INFO = "debug-info-variable debug-info-expression debug-info-location"
_SLOT = f"type stack-id callee-saved-register {_DEBUG_INFO}"
_FUNCTION = _schema(
    """exposesReturnsTwice legalized regBankSelected selected failedISel tracksRegLiveness hasWinCFI noPhis
    isSSA noVRegs hasFakeUses callsEHReturn callsUnwindInit hasEHContTarget hasEHCatchret hasEHScopes
    hasEHFunclets isOutlined debugInstrRef failsVerification tracksDebugUserValues""",
    "alignment",
    "name body calleeSavedRegisters machineFunctionInfo machineMetadataNodes",
    registers=_schema("", "id", "class preferred-register flags"),
    liveins=_schema(others="reg virtual-reg"),
    frameInfo=_schema(
        """isFrameAddressTaken isReturnAddressTaken hasStackMap hasPatchPoint adjustsStack hasCalls
        hasOpaqueSPAdjustment hasVAStart hasMustTailInVarArgFunc hasTailCall isCalleeSavedInfoValid""",
        """stackSize offsetAdjustment maxAlignment maxCallFrameSize cvBytesOfCalleeSavedRegisters
        localFrameSize""",
        "stackProtector functionContext savePoint restorePoint",
    ),
    fixedStack=_schema("isImmutable isAliased callee-saved-restored", "id offset size alignment", _SLOT),
    stack=_schema("callee-saved-restored", "id offset size alignment local-offset", f"name {_SLOT}"),
    entry_values=_schema(others=f"entry-value-register {_DEBUG_INFO}"),
    callSites=_schema("", "bb offset", "fwdArgRegs calleeTypeIds"),
    calledGlobals=_schema("", "bb offset flags", "callee"),
    debugValueSubstitutions=_schema(numbers="srcinst srcop dstinst dstop subreg"),
    constants=_schema("isTargetSpecific", "id alignment", "value"),
    jumpTable=_schema(others="kind", entries=_schema("", "id", "blocks")),
)


def key_problems(section: Section) -> Iterator[Problem]:
    seen = set()
    for key, rows in section.keys:
        if key in seen:
            yield Flaw(key, "duplicate-key", f"'{key}' is given twice").on(
                rows.start, section.lines[rows.start]
            )
        seen.add(key)
        for inner, value, flaw in _flaws({key: section.header.get(key)}, _FUNCTION):
            stated = re.compile(rf"(?<![-\w]){re.escape(inner)}['\"]? *: *['\"]?{re.escape(value)}")
            row = next((row for row in rows if stated.search(section.lines[row])), rows.start)
            yield flaw.on(row, section.lines[row])
        yield from _duplicate_ids(section, key, rows)
    if "name" not in seen:
        row = section.keys[0][1].start
        yield Flaw("", "missing-key", "the function has no 'name:'").on(row, section.lines[row])


def _duplicate_ids(section: Section, key: str, rows: range) -> Iterator[Problem]:
    records = section.header.records(key) or section.header.records(key, "entries")
    for id_, count in Counter(str(record["id"]) for record in records if "id" in record).items():
        stated = re.compile(rf"(?<![-\w])id *: *{re.escape(id_)}\b")
        for row in [row for row in rows if stated.search(section.lines[row])][1:] if count > 1 else ():
            yield Flaw(id_, "duplicate-key", f"'{key}' has id {id_} already").on(row, section.lines[row])


def _flaws(value: object, schema: Schema) -> Iterator[tuple[str, str, Flaw]]:
    """Each with the key and the scalar that it is about."""
    for record in value if isinstance(value, list) else [value]:
        for key, item in record.items() if isinstance(record, dict) else ():
            expected, text = schema.get(key), item if isinstance(item, str) else ""
            if key not in schema:
                yield key, text, unknown(key, "unknown-key", "key", schema)
            elif isinstance(expected, dict):
                yield from _flaws(item, expected)
            elif item is not None and expected and not _VALUES[expected].fullmatch(text):
                yield key, text, Flaw(key, "bad-value", f"'{key}' takes {expected}")
            elif isinstance(item, str) and (flaw := _unreadable(key, item)):
                yield key, text, flaw


@lru_cache(maxsize=256)
def _unreadable(key: str, value: str) -> Flaw | None:
    """What some llc wrote, and llc 22 refuses."""
    if key.startswith("debug-info-") and (joined := re.fullmatch(r"(!\d+|!DIExpression\(.*?\))!.*", value)):
        message = "llc lists every variable that shares this slot, but can read back only one"
        return Flaw(value, "unreadable", message, Severity.HINT, joined[1])
    if key == "hasEHCatchret":
        return Flaw(
            key, "unreadable", "LLVM 22 calls this key 'hasEHContTarget'", Severity.HINT, "hasEHContTarget"
        )
    if key in ("savePoint", "restorePoint"):
        points = f"[ {{ point: '{value}' }} ]" if value else "[]"
        return Flaw(f"'{value}'", "unreadable", f"LLVM 22 takes a list for '{key}'", Severity.HINT, points)
    return None
