"""The functions of an assembly file, and the conditions in each."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from ....ir.llvm.locations import SourceLocation
from ....ir.llvm.names import unescape
from ..model import Form
from .halves import join_halves
from .mnemonics import Patterns
from .state import DumpedBlock, Level, Location, Site, State, location_in

_SYMBOL = re.compile(
    r'^("[^"\n]*"|[^\s:#;]+):|^(?:\.\w+ )*\.(?:func|entry) (?:\(.*\) )?(\S+)\($', re.MULTILINE
)
_END = re.compile(r"^[.$\w]*func_end\d+:|-- End function", re.MULTILINE)
_LABEL = re.compile(r"[.$\w]*BB\d+_(\d+):|(?:#|@|//|;|!) %bb\.(\d+):")
_NAME = re.compile(r"(?:#|@|//|;|!) %(?!bb\.\d)(\S+)")
_TARGET = re.compile(r"(?<![\w.$])[.$L_]*BB\d+_(\d+)\b")
_COMMENT = re.compile(r"\s+(?:#|@|//|;|!)(?: .*|$)")
_LOC = re.compile(r"\s*\.(?:loc|cv_loc\s+\d+)\s+(\d+) (\d+) (\d+)(?:.*?\s(?:#|@|//|;|!) (.*))?")
_FILE = re.compile(r'^\s*\.(?:cv_)?file\s+(\d+) (?:"[^"\n]*" (?="))?"([^"\n]*)"', re.MULTILINE)
_IT = re.compile(r"it([te]*) ")
_INLINE = re.compile(r"\s*(?:#|@|//|;|!)\s*(?:(NO_APP|InlineAsm End)|APP|InlineAsm Start)")


@dataclass(eq=False)
class Listing(State):
    """A function's assembly."""

    instructions: dict[int, str] = field(default_factory=dict)
    """By offset, without comments."""
    setups: dict[int, list[int]] = field(default_factory=dict)
    """By a site's offset, those of the comparison and the `it` that lead to it."""
    destinations: dict[int, str] = field(default_factory=dict)
    """By a jump's offset, the label that it names."""

    @cached_property
    def offsets(self) -> dict[Location, list[int]]:
        found = defaultdict(list)
        for offset, at in self.line_locations.items():
            found[at].append(offset)
        return found

    @cached_property
    def has_calls(self) -> bool:
        """Whether its locations tell where code is inlined, which only recent clangs' comments do."""
        return any(len(at) > 1 for at in self.offsets)

    @property
    def outline(self) -> list[tuple[str, str]]:
        """Equal for two compiles that treated every condition alike."""
        return [(site.label, site.opcode) for site in self.sites]


@cache
def _patterns(backend: str) -> Patterns:
    return Patterns(backend)


class Assembly:
    def __init__(self, text: str, names: Collection[str], backend: str) -> None:
        """`names` are the IR's; a target may put `_` or `.` before them."""
        self._patterns = _patterns(backend)
        self._files = {number: unescape(name) for number, name in _FILE.findall(text)}
        self.texts = dict(_functions(text, {name.removeprefix("\1"): name for name in names}))

    def read(self, name: str) -> Listing:
        listing = Listing(Level.ASSEMBLY, self.texts[name], [], {})
        patterns, text = self._patterns, listing.text
        heads: list[tuple[str, int, str]] = [("", 0, "")]
        at: Location = ()
        has_tables = "JTI" in text
        offset, in_it, is_inline = 0, 0, False
        setups: dict[str, list[int]] = {}
        for line in text.split("\n"):
            here, offset = offset, offset + len(line) + 1
            if "\t" not in line[:1] and (label := _LABEL.match(line)):
                named = _NAME.search(line, label.end())
                heads.append((label[1] or label[2], here, named[1] if named else ""))
                setups = {}
            elif ("APP" in line or "InlineAsm" in line) and (inline := _INLINE.match(line)):
                is_inline = not inline[1]
            elif place := _LOC.match(line):
                own = SourceLocation(self._files.get(place[1], ""), int(place[2]), int(place[3]))
                at = (location_in(place[4] or "") or (own,)) if own.line else ()
            elif line[:1].isspace() and (code := _code(line)) and not is_inline:
                listing.instructions[here], listing.line_locations[here] = code, at
                target = _TARGET.search(code)
                form = _form(code, bool(target), patterns, in_it > 0, has_tables)
                in_it = len(it[1]) + 1 if (it := _IT.match(code)) else max(in_it - 1, 0)
                if form:
                    setup = next((setups[flags] for flags in patterns.flags(code) if flags in setups), [])
                    test_at = listing.line_locations[setup[0]] if setup else ()
                    block, _, block_name = heads[-1]
                    group = setup[0] if setup else here
                    opcode = code.partition(" ")[0]
                    listing.sites.append(Site(form, opcode, here, block, block_name, at, group, test_at))
                    listing.setups[here], listing.destinations[here] = setup, target[1] if target else ""
                    setups = {} if form is Form.BRANCH else setups
                if patterns.compare(code):
                    for flags in patterns.flags(code)[:1]:
                        setups[flags] = [*setups.get(flags, ()), here] if "ccm" in code else [here]
                elif it:
                    tests = (o for o in setups.get("", ()) if not _IT.match(listing.instructions[o]))
                    setups[""] = [*tests, here]
        join_halves(listing)
        _link_blocks(listing, heads)
        return listing


def _code(line: str) -> str:
    """Hexagon's compound instructions hold a `;`, and ARM's immediates a `#`."""
    code = " ".join(_COMMENT.sub("", line).split())
    return "" if code in ("{", "}") or code.startswith(".") else code


def _form(code: str, names_block: bool, patterns: Patterns, in_it: bool, has_tables: bool) -> Form | None:
    if patterns.jump(code) or (names_block and not patterns.always(code)):
        return Form.BRANCH
    if names_block:
        return None
    if has_tables and patterns.indirect(code):
        return Form.BRANCH
    if patterns.exit(code):
        return Form.EXIT
    if patterns.select(code):
        return Form.SELECT
    return Form.PREDICATED if in_it or patterns.predicated(code) else None


def _link_blocks(listing: Listing, heads: list[tuple[str, int, str]]) -> None:
    ends = [*((label, start) for label, start, _ in heads[1:]), ("", len(listing.text) + 1)]
    for (label, start, name), (following, end) in zip(heads, ends, strict=True):
        named = _TARGET.findall(listing.text, listing.text.find("\n", start), end)
        listing.blocks[label] = DumpedBlock(start, end - 1, name, [*named, following])
    for site in listing.sites:
        if site.form is Form.BRANCH:
            after = listing.blocks[site.label].successors[:2]
            site.targets = tuple(sorted(listing.blocks[b].name for b in after if b in listing.blocks))


def _functions(text: str, names: dict[str, str]) -> Iterator[tuple[str, str]]:
    position = 0
    while symbol := _SYMBOL.search(text, position):
        spelled, position = (symbol[1] or symbol[2]).strip('"'), symbol.end()
        forms = spelled, spelled[1:], spelled.removeprefix(".L"), spelled.removeprefix("l_")
        name = next((names[form] for form in forms if form in names), None)
        is_prefixed = spelled in names or spelled[0] in "_.Ll$@"
        if name is not None and is_prefixed and (end := _END.search(text, position)):
            yield name, text[symbol.start() : text.rfind("\n", 0, end.start() + 1) + 1]
            position = end.end()
