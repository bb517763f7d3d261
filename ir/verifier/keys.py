"""The YAML keys of a function, against those that llc knows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from ..model.header import number
from ..problem import Flaw, Problem, Severity, unknown
from ..text.section import Section


class _Scalar(NamedTuple):
    description: str
    fits: Callable[[str], bool]


class _Record(NamedTuple):
    keys: Mapping[str, _Scalar | _Record | None]
    """None for a value that is not checked here."""
    required: tuple[str, ...] = ()
    is_list: bool = False


def _one_of(words: str) -> _Scalar:
    *others, last = choices = words.split()
    return _Scalar(f"{', '.join(others)} or {last}", set(choices).__contains__)


def _is_count(text: str) -> bool:
    return text[:1] != "-" and number(text) is not None


_TRUTHS = "true false yes no on off y n".split()
_FLAG = _Scalar(
    "true or false", {w for word in _TRUTHS for w in (word, word.title(), word.upper())}.__contains__
)
_COUNT = _Scalar("a number that is not negative", _is_count)
_OFFSET = _Scalar("a number", lambda text: number(text) is not None)
_ALIGNMENT = _Scalar("0 or a power of 2", lambda text: text.isdecimal() and int(text[:30]).bit_count() < 2)
_STACK_ID = _one_of("default sgpr-spill scalable-vector scalable-predicate-vector wasm-local noalloc")
_TABLE_KIND = _one_of(
    """block-address gp-rel64-block-address gp-rel32-block-address label-difference32 label-difference64
    inline custom32"""
)
_MOST_FOR_A_KEY = 100
_NOTHING = ("", "~", "null", "Null", "NULL")


def _record(
    flags: str = "", counts: str = "", others: str = "", required: str = "", **typed: _Scalar | _Record
) -> _Record:
    keys = {
        **dict.fromkeys(flags.split(), _FLAG),
        **dict.fromkeys(counts.split(), _COUNT),
        **dict.fromkeys(others.split()),
        **{key.replace("__", "-"): value for key, value in typed.items()},
    }
    return _Record(keys, tuple(required.split()))


def _list(record: _Record) -> _Record:
    return record._replace(is_list=True)


_DEBUG_INFO = "debug-info-variable debug-info-expression debug-info-location"
_SLOT = {"offset": _OFFSET, "alignment": _ALIGNMENT, "stack__id": _STACK_ID}
_SUBSTITUTION = "srcinst srcop dstinst dstop subreg"
_FUNCTION = _record(
    """exposesReturnsTwice legalized regBankSelected selected failedISel tracksRegLiveness hasWinCFI noPhis
    isSSA noVRegs hasFakeUses callsEHReturn callsUnwindInit hasEHContTarget hasEHCatchret hasEHScopes
    hasEHFunclets isOutlined debugInstrRef failsVerification tracksDebugUserValues""",
    others="name body calleeSavedRegisters machineFunctionInfo machineMetadataNodes",
    alignment=_ALIGNMENT,
    registers=_list(_record("", "id", "class preferred-register flags", required="id class")),
    liveins=_list(_record(others="reg virtual-reg", required="reg")),
    frameInfo=_record(
        """isFrameAddressTaken isReturnAddressTaken hasStackMap hasPatchPoint adjustsStack hasCalls
        hasOpaqueSPAdjustment hasVAStart hasMustTailInVarArgFunc hasTailCall isCalleeSavedInfoValid""",
        "stackSize maxAlignment maxCallFrameSize cvBytesOfCalleeSavedRegisters localFrameSize",
        "stackProtector functionContext savePoint restorePoint",
        offsetAdjustment=_OFFSET,
    ),
    fixedStack=_list(
        _record(
            "isImmutable isAliased callee-saved-restored",
            "id size",
            f"callee-saved-register {_DEBUG_INFO}",
            "id",
            type=_one_of("default spill-slot"),
            **_SLOT,
        )
    ),
    stack=_list(
        _record(
            "callee-saved-restored",
            "id size",
            f"name callee-saved-register {_DEBUG_INFO}",
            "id size",
            type=_one_of("default spill-slot variable-sized"),
            local__offset=_OFFSET,
            **_SLOT,
        )
    ),
    entry_values=_list(
        _record(others=f"entry-value-register {_DEBUG_INFO}", required=f"entry-value-register {_DEBUG_INFO}")
    ),
    callSites=_list(
        _record(
            "",
            "bb offset",
            "calleeTypeIds",
            "bb offset",
            fwdArgRegs=_list(_record("", "arg", "reg", "arg reg")),
        )
    ),
    calledGlobals=_list(_record("", "bb offset flags", "callee", "bb offset callee flags")),
    debugValueSubstitutions=_list(_record(counts=_SUBSTITUTION, required=_SUBSTITUTION)),
    constants=_list(_record("isTargetSpecific", "id", "value", "id", alignment=_ALIGNMENT)),
    jumpTable=_record(required="kind", kind=_TABLE_KIND, entries=_list(_record("", "id", "blocks", "id"))),
)
_NOT_FOR_TYPE = {"variable-sized": ("size",), "spill-slot": ("isImmutable", "isAliased")}


def problem_in(section: Section, rows: range, key: str, value: str, flaw: Flaw) -> Problem:
    """On the first of the rows that has the key with this value, or else the flaw's token."""
    stated = re.compile(
        rf"(?<![-\w]){re.escape(key)}['\"]? *: *['\"]?{re.escape(value)}(?!\w)"
        if value
        else rf"(?<![-\w]){re.escape(key)}['\"]? *:"
    )
    lines = section.lines
    places = chain(
        (row for row in rows if stated.search(lines[row])), (row for row in rows if flaw.find(lines[row]))
    )
    row = next(places, rows.start)
    return flaw.on(row, lines[row])


def key_problems(section: Section) -> Iterator[Problem]:
    seen = set()
    for key, rows in section.keys:
        if key in seen:
            yield Flaw(key, "duplicate-key", f"'{key}' is given twice").on(
                rows.start, section.lines[rows.start]
            )
        seen.add(key)
        flaws = _record_flaws({key: section.header.get(key)}, _FUNCTION, key)
        yield from (problem_in(section, rows, *found) for found in islice(flaws, _MOST_FOR_A_KEY))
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


def _flaws(value: object, expected: _Record, key: str) -> Iterator[tuple[str, str, Flaw]]:
    """Each with the key and the scalar that it is about."""
    if value in _NOTHING and (expected.is_list or not expected.required):
        return
    records = value if expected.is_list else [value]
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        shape = "a list of entries with keys" if expected.is_list else "keys"
        yield (
            key,
            "",
            Flaw(
                key,
                "bad-value",
                f"'{key}' takes {shape}, such as '{[*expected.required, *expected.keys][0]}'",
            ),
        )
        return
    for record in records:
        yield from _record_flaws(record, expected, key)


def _record_flaws(record: dict[str, object], schema: _Record, outer: str) -> Iterator[tuple[str, str, Flaw]]:
    excluded = _NOT_FOR_TYPE.get(str(record.get("type")), ())
    for key, item in record.items():
        expected, text = schema.keys.get(key), item if isinstance(item, str) else ""
        if key not in schema.keys:
            yield key, text, unknown(key, "unknown-key", "key", schema.keys)
        elif key in excluded:
            yield key, text, Flaw(key, "unknown-key", f"a {record['type']} object takes no '{key}'")
        elif item is None:
            continue
        elif type(expected) is _Record:
            yield from _flaws(item, expected, key)
        elif type(expected) is _Scalar and not expected.fits(text):
            yield key, text, Flaw(key, "bad-value", f"'{key}' takes {expected.description}")
        elif isinstance(item, str) and (flaw := _unreadable(key, item)):
            yield key, text, flaw
    for key in schema.required:
        if key not in record and key not in excluded:
            first, value = next(iter(record.items()), (outer, ""))
            flaw = Flaw(first, "missing-key", f"this entry of '{outer}' has no '{key}'")
            yield first, value if isinstance(value, str) else "", flaw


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
