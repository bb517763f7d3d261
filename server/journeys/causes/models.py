"""What mirls's models of machine passes say of a condition, where they agree with the dumps."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ....ir.syntax.statements import Instruction, Label
from ....ir.text.document import Document
from ....passes.decisions import Verdict
from ...crosscheck.compile import model_flags
from ...errors import USER_ERRORS
from ...explain.explanation import Explanation
from ...explain.modelled import modelled
from ...explain.wording.catalogue import Category
from ...explain.wording.text import plain
from ...toolchain.control import Control
from ..capture.back_end import Part, mir_before, modelled_passes
from ..capture.compiles import Compiles
from ..lineage.sites import Site
from ..lineage.track import Track
from ..lineage.trail import Trail
from ..model import Basis, Cause, Form, SourceCondition

# In a verdict's prose: `(line 12)`, and the advice that ends one.
_OF_MIR = re.compile(r" \(lines? \d[^)]*\)| To keep the CMOV.*")


class Verdicts(NamedTuple):
    reason: Cause
    has_acted: bool
    is_telling: bool
    """Whether a pass that declined had a shape before it, and so says more than "not for me"."""


class Models:
    def __init__(self, compiles: Compiles, part: Part, control: Control) -> None:
        self._compiles, self._part, self._control = compiles, part, control
        self._texts: dict[str, str] = {}

    def _explain(self, name: str, track: Track) -> list[Explanation]:
        if name not in self._texts:
            self._texts[name] = ""
            self._texts[name] = mir_before(self._compiles, self._part, name, self._control)
        flags = model_flags(self._compiles.driver, self._control)
        return modelled(self._texts[name], name, track.name, flags, track.predecessors[name])

    def reasons(self, track: Track) -> dict[Trail, list[Verdicts]]:
        found: dict[Trail, list[Verdicts]] = defaultdict(list)
        for name in modelled_passes(self._compiles):
            owners = {site: trail for trail in track.trails for site in trail.before.get(name, ())}
            if name in track.predecessors and any(site.form in (Form.BRANCH, Form.SELECT) for site in owners):
                self._control.check()
                # What was observed stands without a model.
                with suppress(*USER_ERRORS):
                    for trail, verdict in _agreeing(self._explain(name, track), owners, name):
                        found[trail].append(verdict)
        return found


def _agreeing(
    explanations: list[Explanation], owners: dict[Site, Trail], name: str
) -> Iterator[tuple[Trail, Verdicts]]:
    waiting = defaultdict(list)
    for site in sorted(owners, key=lambda site: site.offset):
        waiting[site.label, site.opcode].append(site)
    told = set()
    for e in explanations:
        sites = waiting[str(e.block.id), e.instr.opcode]
        if not sites or (trail := owners[sites.pop(0)]) in told:
            continue
        has_acted = any(event.pass_name == name and event.is_step for event in trail.events)
        if (
            e.verdict is (Verdict.CONVERTED if has_acted else Verdict.KEPT)
            and e.category is not Category.NOT_RUN
        ):
            told.add(trail)
            code = e.reasons[0].code if e.reasons else "converted"
            is_telling = e.category in (Category.ILLEGAL, Category.UNPROFITABLE, Category.MISSED)
            yield trail, Verdicts(Cause(name, code, Basis.MODELLED, _message(e)), has_acted, is_telling)


def _message(e: Explanation) -> str:
    headline = (
        ""
        if e.verdict is Verdict.CONVERTED and e.instr.opcode.startswith("CMOV")
        else f"{plain(e.headline).rstrip('.')}. "
    )
    detail = e.reasons[0].text if e.reasons else e.result
    # The user has no MIR file for line numbers to point into, and gets only advice that was tried.
    return re.sub(_OF_MIR, "", headline + plain(detail)).rstrip()


def row_in_mir(text: str, function: str, condition: SourceCondition, pass_name: str) -> int:
    """Of the condition's instruction in the MIR from before a pass, or else of the function's name."""
    document = Document.parse(text)
    if (section := document.first_named.get(function)) is None:
        return 0
    place = next((place for place in condition.machine_places if place.pass_name == pass_name), None)
    block, alike = "", []
    for row, line in zip(section.body_rows, section.body, strict=True) if place else ():
        for statement in line.statements:
            if isinstance(statement, Label):
                block = str(statement.id)
            elif place and isinstance(statement, Instruction):
                alike += [row] * ((block, statement.opcode) == (place.block, place.opcode))
    row = alike[min(place.earlier, len(alike) - 1)] if place and alike else dict(section.keys)["name"].start
    return document.start_of(section) + row
