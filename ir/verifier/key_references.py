"""The registers, classes, stack objects, calls and metadata that a function's keys name."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from ..model.function import MachineFunction
from ..model.header import number
from ..model.shape import outdated, unknown_register
from ..problem import Flaw, Problem, unknown
from ..syntax.statements import Invalid
from ..target.older import last_release
from ..text.section import Section
from .keys import problem_in

_PHYSICAL, _VIRTUAL, _STACK = r"\$\w*|_", r"%[-\w$]+", r"%stack\.\d+.*"
_FORMS = {
    **dict.fromkeys(
        """reg callee-saved-register calleeSavedRegisters entry-value-register wwmReservedRegs
        spillPhysVGPRs""".split(),
        ("a physical register", re.compile(_PHYSICAL)),
    ),
    "virtual-reg": ("a virtual register", re.compile(_VIRTUAL)),
    "preferred-register": ("a register", re.compile(f"{_PHYSICAL}|{_VIRTUAL}")),
    **dict.fromkeys(["stackProtector", "functionContext"], ("a stack object", re.compile(_STACK))),
}
_ALIGNMENTS = ("dynLDSAlign", "maxKernArgAlign")
_HOLDERS = """registers liveins calleeSavedRegisters frameInfo stack fixedStack entry_values callSites
    machineFunctionInfo""".split()
_NODE = re.compile(
    r'\s*(!\d+)\s*=\s*(?:distinct\s*)?!\{\s*(?:(?:!\d+|!"[^"]*")\s*(?:,\s*(?!\})|(?=\})))*\}\s*'
)

Check = Callable[[str], Flaw | None]
"""Whether the function or the module has what a token names."""


def _scalars(key: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _scalars(key, item)
    elif isinstance(value, dict):
        for inner, item in value.items():
            if type(item) is not str:
                yield from _scalars(inner, item)
            elif item or inner == "reg":
                yield inner, item


def _flaw(function: MachineFunction, key: str, value: str, check: Check) -> Flaw | None:
    backend = function.subtarget.backend if function.subtarget else None
    if key in _FORMS and (value or key == "reg") and not _FORMS[key][1].fullmatch(value):
        return Flaw(value or key, "bad-value", f"'{key}' takes {_FORMS[key][0]}")
    if key in _ALIGNMENTS and (number(value) or 0).bit_count() != 1:
        return Flaw(key, "bad-value", f"'{key}' takes a power of 2")
    if key == "name":
        return None
    if value.startswith(("%stack.", "%fixed-stack.")) and value.split(".")[1].isdecimal():
        return check(value)
    if backend and value[:1] == "$" and value[1:] and value not in backend.registers.numbers:
        return None if value == "$noreg" else unknown_register(value, backend)
    if (
        backend
        and key == "class"
        and value not in (known := ("_", *backend.registers.classes, *backend.registers.banks))
    ):
        flaw = unknown(value, "unknown-class", "register class", known)
        return outdated(flaw, last_release(backend, "classes", value))
    return None


def _metadata_nodes(section: Section) -> list[str]:
    nodes = section.header.get("machineMetadataNodes")
    return list(map(str, nodes)) if isinstance(nodes, list) else []


def metadata_ids(section: Section) -> list[str]:
    return [node.partition("=")[0].strip() for node in _metadata_nodes(section)]


def _metadata_flaws(section: Section, check: Check) -> Iterator[Flaw]:
    counts = Counter[str]()
    for node in _metadata_nodes(section):
        if not (match := _NODE.fullmatch(node)):
            yield Flaw(node, "bad-value", "expected a node such as '!1 = !{!2, !\"text\"}'")
            continue
        counts[match[1]] += 1
        if counts[match[1]] > 1:
            yield Flaw(node, "duplicate-key", f"{match[1]} is already defined")
        yield from filter(None, (check(id_) for id_ in re.findall(r'"[^"]*"|(!\d+)', node) if id_))


def _call_flaws(function: MachineFunction, records: list[dict[str, object]]) -> Iterator[tuple[str, Flaw]]:
    """`bb` is a block's place in the layout."""
    code = [[mi for bundle in block.instrs for mi in (bundle, *bundle.bundled)] for block in function]
    for record in records:
        place, offset = number(str(record.get("bb"))), number(str(record.get("offset")))
        if place is not None and offset is not None:
            found = [mi for instrs in code[place : place + 1] for mi in instrs[offset : offset + 1]]
            if not (found and (found[0].is_call or found[0].desc.number < 0)):
                message = f"there is no call at offset {offset} of the block in place {place}"
                yield str(record["offset"]), Flaw("offset", "bad-value", message)


def key_reference_problems(section: Section, function: MachineFunction, check: Check) -> Iterator[Problem]:
    header = section.header
    for holder in _HOLDERS:
        for key, value in dict.fromkeys(_scalars(holder, header.get(holder))):
            if key != "id" and (flaw := _flaw(function, key, value, check)):
                yield problem_in(section, header.spans[holder], key, value, flaw)
    for flaw in _metadata_flaws(section, check):
        yield problem_in(section, header.spans["machineMetadataNodes"], "", flaw.token, flaw)
    # A line that could not be read would shift the offsets.
    records = header.records("callSites")
    if records and not any(type(s) is Invalid for line in section.body for s in line.statements):
        for offset, flaw in _call_flaws(function, records):
            yield problem_in(section, header.spans["callSites"], "offset", offset, flaw)
