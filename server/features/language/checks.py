"""A test's FileCheck lines, which have to go on matching what llc or opt prints after a rename."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from ....ir.llvm.keywords import ATTRIBUTES, CONSTANTS, OPCODES, PREDICATES, TYPES
from ....ir.llvm.names import block_address_owner, name_of
from ....ir.target.backend import Backend
from ....ir.target.conditions import codes_of
from ....ir.text.document import Document
from ....ir.text.section import Section
from ...errors import InputError
from ...ranges import Range, TextEdit
from .search import Place, find, places_in
from .symbols import Role, Space, Symbol

_PREFIX_OPTION = re.compile(r"""-check-prefix(?:es)?[= ]+["']?([-\w,]+)""")
_COMMENT = re.compile(r"[#;]")
_KINDS = r"-NEXT|-SAME|-DAG|-NOT|-LABEL|-COUNT-\d+"
_REGEX = re.compile(r"\{\{.*?\}\}+|\[\[\$?\w+:.*?\]\]+")
_VARIABLE = re.compile(r"\[\[[#$@]?[^\]:]*")
# What stands for a number or for space in a pattern.
_WILD = r"(?:\{\{(?:(?!\}\}).)*\}\}+|\[\[(?:(?!\]\]).)*\]\]+)"
_FUNCTION_KEY = re.compile(rf"(?:(?<!, )\bname:|\bcallee:|\bfunction:?)(?:\s|{_WILD})*['\"]?$")
_FUNCTION_LINE = re.compile(r"\s*(?:name:|define\b|@[-\w.$]+\()")
# The suffixes with which passes name a new value or block after an old one, as in `%x.not`.
_DERIVED = re.compile(
    r"(?:\.(?:not|neg|lobit|fr|off|mask|sink|pre|lcssa|mux|preheader|ph|loopexit|backedge|split|thread|us"
    r"|i|peel|epil|prol|promoted|reload|reg2mem|sroa|speculated|tr|val|inv|\d)\d*)+"
    r"(?![-\w.$])"
)
_INLINED = re.compile(r"(?:\.i\d*)+(?![-\w$])")
_IR_LOCAL = re.compile(
    rf"(?:%ir|%ir-block|(?:bb|%stack)\.(?:\d+|{_WILD})|(?:bb|%stack){_WILD})\.$|, name: +'?$"
)
_DECORATION = r"(?P<decoration>_|\.L|\.text\.|\.)?"
_MIR_MARKS = re.compile(r"[A-Z]{2}|\$\w|%[-\w$]+:\w")
_ASSEMBLY = re.compile(r"[.a-z](?:[^=:(]|:(?!:))*\(?")
_NAME_KEY = re.compile(r"(?<=:)\s*name:\s+(?P<name>[-\w.$]+)\s*$")
_DIFFERENCE = re.compile(r"(?<![\w.])\.?L\S*-$")
# A check's pattern for any numbered register, with the names that earlier renames added to it:
# `[[DEF:%[0-9]+]]`, `%{{[0-9]+}}`, `%[[N:[0-9]+]]` or `{{%([0-9]+|sum)}}`.
_ANY_NUMBER = re.compile(
    r"%(?:\{\{|\[\[\$?\w+:)?(?P<whole>(?P<group>\()?(?P<digits>\[(?:0-9|\[:digit:\])\][+*])"
    r"(?(group)(?P<names>(?:\|[-\w\\$]+)*)\)))"
)
_NUMERIC_VARIABLE = re.compile(r"%\[\[#")
_FILTER = re.compile(r"-filter-print-funcs=\S*")
_IR_WORDS = OPCODES | ATTRIBUTES | CONSTANTS | TYPES | PREDICATES["icmp"] | {"define", "declare", "label"}


class CheckLine(NamedTuple):
    line: int
    text: str
    start: int
    """The column of the pattern."""
    is_label: bool
    function: str
    """The one whose output it is about; empty where nothing tells."""


def _word(name: str, decoration: str = "") -> re.Pattern[str]:
    """Also as a regular expression spells it, or in the quotes that it needs."""
    spelled = "".join(re.escape(c) if c.isalnum() else rf"\\?{re.escape(c)}" for c in name)
    quoted = "" if re.fullmatch(r"[-\w.$]+", name) else rf"""|"{spelled}"|'{spelled}'"""
    return re.compile(
        rf"(?<!\w){decoration}(?P<name>{spelled}{quoted})(?!\w|-(?!\.?L|\d+\b)|\$(?!local\b|\}}\}}))"
    )


class _Senses(NamedTuple):
    """What else the name of a global may mean in a pattern."""

    is_keyword: bool = False
    """It is an opcode, or a word of the file's MIR or IR, as `load` is."""
    is_mnemonic: bool = False
    """It may be one, going by the opcodes."""
    is_operand: bool = False
    """A register or a condition."""
    is_referred_to: bool = False
    """Some instruction names the global."""


def _is_global(check: CheckLine, match: re.Match[str], senses: _Senses) -> bool:
    before = check.text[check.start : match.start()]
    if re.search(r"(?<![\w)])[@&]\"?$", before) or _FUNCTION_KEY.search(before):
        return not match["decoration"]
    if _DIFFERENCE.search(before):
        return True
    if before.endswith(("%", ".", "-", "!", "@")) or _IR_LOCAL.search(before):
        return False
    if before.endswith("$") and not senses.is_operand:
        return True
    literal = _REGEX.sub(lambda block: " " * len(block[0]), check.text)
    lead, rest = (
        part.strip(' \t"#') for part in (literal[check.start : match.start()], literal[match.end() :])
    )
    if match["decoration"]:
        # With a bare dot, it may be a directive.
        return match["decoration"] != "." or bool(lead) or rest.startswith(":")
    if not lead:
        is_unique = not (senses.is_keyword or senses.is_mnemonic or senses.is_operand)
        return is_unique or rest == ":" or (check.is_label and rest[:1] in ("", ":"))
    if senses.is_operand or "=" in lead or (senses.is_keyword and not _ASSEMBLY.fullmatch(lead)):
        return False
    return senses.is_referred_to or lead.startswith(".") or not senses.is_mnemonic


class Checks:
    def __init__(self, document: Document, backend: Backend | None) -> None:
        self._document, self._backend = document, backend

    def _lines(self) -> Iterator[tuple[Section, int, str]]:
        for section, start in zip(self._document.sections, self._document.starts, strict=True):
            yield from ((section, start + row, text) for row, text in enumerate(section.lines) if ":" in text)

    @cached_property
    def _run_lines(self) -> list[tuple[int, str]]:
        return [(line, text) for _, line, text in self._lines() if "RUN:" in text or "DEFINE:" in text]

    @cached_property
    def _checks(self) -> list[CheckLine]:
        named = (
            name
            for _, text in self._run_lines
            for found in _PREFIX_OPTION.findall(text)
            for name in found.split(",")
        )
        prefixes = "|".join(map(re.escape, {"CHECK", *filter(None, named)}))
        directive = re.compile(rf"(?<![-\w])(?:RUN|COM|({prefixes})({_KINDS})?(?:\{{LITERAL\}})?):")
        checks, labels = [], dict[str, tuple[Section, str]]()
        for section, line, text in self._lines():
            comment = _COMMENT.search(text)
            if not (comment and (match := directive.search(text, comment.start())) and match[1]):
                continue
            text, is_label = text.rstrip("\r\n"), match[2] == "-LABEL"
            if is_label or _FUNCTION_LINE.match(text, match.end()):
                if name := self._function_in(text[match.end() :]):
                    labels[match[1]] = section, name
            # A label speaks for the lines after it, up to those that stand in another function.
            home, labelled = labels.get(match[1], (None, ""))
            around = self._function_at(section, line)
            function = labelled if home is section and not section.is_module else around or labelled
            checks.append(CheckLine(line, text, match.end(), is_label, function))
        return checks

    def _function_in(self, pattern: str) -> str:
        words = re.findall(r"[-\w.$]+", _REGEX.sub(" ", pattern).replace("name:", " ", 1))
        names = (name for word in words for name in (word, word.removeprefix("_")))
        found = (name for name in (*re.findall(r"@([-\w.$]+)", pattern), *names) if name in self._functions)
        return next(found, "")

    @cached_property
    def _functions(self) -> Collection[str]:
        document = self._document
        return document.module.defined_names if document.is_ir else document.first_named

    def are_about(self, function: str) -> bool:
        return any(check.function in (function, "") for check in self._checks)

    def _function_at(self, section: Section, line: int) -> str:
        if section.is_module:
            definition = section.module.definition_at(line - self._document.start_of(section))
            return definition.name if definition else ""
        return section.name if section.is_function else ""

    def _matches(
        self, word: re.Pattern[str], function: str = ""
    ) -> Iterator[tuple[CheckLine, re.Match[str]]]:
        for check in self._checks:
            if not function or check.function in (function, ""):
                # FileCheck's variables have names of their own.
                text = _VARIABLE.sub(lambda variable: "[[".ljust(len(variable[0]), "#"), check.text)
                yield from ((check, match) for match in word.finditer(text, check.start))

    def _edit(self, check: CheckLine, match: re.Match[str], name: str) -> TextEdit:
        start, end = match.span("name")
        if any(block.start() < start < block.end() for block in _REGEX.finditer(check.text)):
            name = re.sub(r"[.$]", r"\\\g<0>", name)
        return TextEdit(Range.on_line(check.line, start, end), name)

    def of_global(self, old: str, new: str, places: list[Place]) -> Iterator[TextEdit]:
        """In MIR, IR and assembly."""
        known = self._document.module.global_names | self._document.first_named.keys()
        senses = self._senses(old, places) if self._checks else _Senses()
        for check, match in self._matches(_word(old, _DECORATION)):
            is_other = re.match(r"\.\w", check.text[match.end() :]) or (
                match["decoration"] and match[0] in known
            )
            if not is_other and _is_global(check, match, senses):
                yield self._edit(check, match, new)
        for check, match in self._matches(_NAME_KEY):
            # FileCheck is content with the start of a name.
            fitting = [name for name in self._document.first_named if name.startswith(match["name"])]
            if match["name"] not in known and old in fitting and (len(fitting) == 1 or check.function == old):
                yield self._edit(check, match, new)
        for line, text in self._run_lines:
            for option in _FILTER.finditer(text):
                for listed in re.compile(rf"(?<=[=,]){re.escape(old)}(?![^,\s])").finditer(
                    text, *option.span()
                ):
                    yield TextEdit(Range.on_line(line, *listed.span()), new)

    def _senses(self, name: str, places: list[Place]) -> _Senses:
        is_ir = self._document.is_ir
        is_referred_to = any(p.role is Role.USE and (is_ir or p.row in p.section.body_rows) for p in places)
        is_keyword = (is_ir and name in _IR_WORDS) or self._is_keyword(name, places)
        senses = _Senses(is_keyword=is_keyword, is_referred_to=is_referred_to)
        if not (backend := self._backend):
            return senses
        conditions = (code.name for code in codes_of(backend).values())
        return senses._replace(
            is_keyword=senses.is_keyword or backend.instr(name) is not None,
            is_mnemonic=any(name in opcode.lower() for opcode in backend.opcodes),
            is_operand=f"${name}" in backend.registers.numbers or name in conditions,
        )

    def _is_keyword(self, name: str, places: list[Place]) -> bool:
        word = re.compile(rf"(?<![-\w.$%@&!'\"]){re.escape(name)}(?![-\w.$])")
        own = {place.line for place in places if place.role is Role.DEFINITION}
        for section, start in zip(self._document.sections, self._document.starts, strict=True):
            for line, text in enumerate(section.lines, start):
                if name in text and line not in own and word.search(re.split(r"[#;]|name:|callee:", text)[0]):
                    return True
        return False

    def of_ir_local(self, symbol: Symbol, new: str) -> Iterator[TextEdit]:
        """As the end of a block's or a stack object's name too, and in the comments of assembly."""
        section = self._document.first_named.get(symbol.owner)
        has_namesake = section and find(self._document, Symbol(Space.VIRTUAL, symbol.name), section)
        for check, match in self._matches(_word(symbol.name)):
            before, after = check.text[check.start : match.start()], check.text[match.end() :]
            sigil = max(check.text.rfind("%", 0, match.start()), 0)
            owner = block_address_owner(check.text, sigil) or check.function or self._first_with(symbol.name)
            if not (
                self._is_inlined(symbol, owner, after) if _INLINED.match(after) else owner == symbol.owner
            ):
                continue
            if re.match(r"\.\w", after):
                if not (suffix := self._made_from(symbol, after)):
                    continue
                after = after.removeprefix(suffix)
            if before.endswith("%"):
                is_ours = not (has_namesake and _MIR_MARKS.search(check.text, check.start))
            else:
                is_label = not _REGEX.sub("", before).strip() and re.match(r":\s*(;|$)", after)
                is_ours = bool(_IR_LOCAL.search(before) or (is_label and symbol.name not in self._not_labels))
            if is_ours:
                yield self._edit(check, match, new)

    def _made_from(self, symbol: Symbol, after: str) -> str:
        """The `.not` of a check's `%x.not`, if the file lacks that name, so opt must derive it."""
        suffix, function = _DERIVED.match(after), self._document.module.definition(symbol.owner)
        if not (self._document.is_ir and suffix and function):
            return ""
        parts = suffix[0].split(".")
        longer = (symbol.name + ".".join(parts[:count]) for count in range(2, len(parts) + 1))
        return suffix[0] if function.local_names.isdisjoint(longer) else ""

    def _is_inlined(self, symbol: Symbol, caller: str, after: str) -> bool:
        """Whether this `%x.i` in a function's checks can only be the inliner's copy of the symbol."""
        if not (self._document.is_ir and (suffix := _INLINED.match(after))):
            return False
        module = self._document.module
        owners = [d.name for d in module.definitions() if symbol.name in d.local_names]
        function = module.definition(caller)
        return owners == [symbol.owner] and not (function and symbol.name + suffix[0] in function.local_names)

    def of_type(self, old: str, new: str) -> Iterator[TextEdit]:
        for check, match in self._matches(_word(old)):
            if check.text[: match.start()].endswith("%") and not re.match(r"\.\w", check.text[match.end() :]):
                yield self._edit(check, match, new)

    @cached_property
    def _not_labels(self) -> set[str]:
        """Other words that make a line with a colon after them."""
        keys = (key for section in self._document.functions() for key, _ in section.keys)
        return {*keys, *self._document.first_named, "successors", "liveins"}

    def _first_with(self, local: str) -> str:
        """Lines that no label places match the first function that they can."""
        return next((d.name for d in self._document.module.definitions() if local in d.local_names), "")

    def of_registers(self, section: Section, renamed: Mapping[str, str]) -> Iterator[TextEdit]:
        """`renamed` maps the names that llc printed to those that it will print."""
        definition = self._document.module.definition(section.name)
        in_ir = definition.local_names if definition else frozenset()
        for check, match in self._matches(re.compile(r"%(?P<name>[-\w$]+)"), section.name):
            old = name_of(match["name"])
            if old in renamed and (old not in in_ir or _MIR_MARKS.search(check.text, check.start)):
                if check.function or self._first_with_register(old) in (None, section):
                    yield self._edit(check, match, renamed[old])

    def of_register_patterns(self, section: Section, old: str, new: str) -> Iterator[TextEdit]:
        """Edits that make the patterns for any numbered register match the new name too.

        llc prints a named register by its name. Which patterns will meet it depends on the pass, so all of
        the function's patterns get the name. Each then matches the same registers as before.
        """
        was, will_be = (None if name.isdecimal() else name.replace("$", r"\$") for name in (old, new))
        for check in (check for check in self._checks if check.function in (section.name, "")):
            if will_be and not was and _NUMERIC_VARIABLE.search(check.text, check.start):
                raise InputError(f"The check on line {check.line + 1} needs registers to have numbers.")
            for match in _ANY_NUMBER.finditer(check.text, check.start):
                names = (match["names"] or "").split("|")[1:]
                if was in names or (will_be and not was):
                    # A check outside any function may also be about another one's register of the old name.
                    kept = [name for name in names if name != was or not check.function]
                    choices = dict.fromkeys(filter(None, (match["digits"], *kept, will_be)))
                    text = f"({'|'.join(choices)})" if len(choices) > 1 else match["digits"]
                    yield TextEdit(Range.on_line(check.line, *match.span("whole")), text)

    def _first_with_register(self, name: str) -> Section | None:
        symbol = Symbol(Space.VIRTUAL, name)
        return next((s for s in self._document.functions() if find(self._document, symbol, s)), None)


def printed_registers(document: Document, section: Section, old: str, new: str) -> dict[str, str]:
    """The changes in llc's output where `%old` becomes `%new`.

    It prints a name as it is, but numbers the registers as it meets them, those in `registers:` first.
    """
    rows = (row for row, line in enumerate(section.lines) if "%" in line or "id" in line)
    places = [p for p in places_in(document, section, rows) if p.symbol.space is Space.VIRTUAL]
    listed = section.header.spans.get("registers", ())
    places.sort(key=lambda p: (p.row not in listed, p.row in section.body_rows))
    # A named register loses its entry.
    kept = [p for p in places if new.isdecimal() or p.symbol.name != old or p.role is not Role.DECLARATION]
    before, after = (dict.fromkeys(p.symbol.name for p in found) for found in (places, kept))
    was = {name: str(number) if name.isdecimal() else name for number, name in enumerate(before)}
    spelled = ((name, new if name == old else name) for name in after)
    will = {name: str(number) if text.isdecimal() else text for number, (name, text) in enumerate(spelled)}
    return {was[name]: text for name, text in will.items() if was[name] != text}
