"""A document and the user's options: what every feature starts from."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from functools import cached_property, partial

from ...ir.llvm.module import IRFunction
from ...ir.text.document import Document, Position
from ...ir.text.section import Section
from ...passes.framework import instruments
from ...passes.framework.base import Pass
from ...passes.framework.instruments import Instruments
from ...passes.framework.manager import PassManager
from ...passes.framework.registry import option_owners
from ...passes.options import Options
from ..configuration.config import Inputs, effective_options, inputs_of
from .analysis import FunctionAnalysis
from .shortcuts import edited


class Snapshot:
    """Immutable to its users. A snapshot made from another keeps the results that still hold."""

    def __init__(
        self, document: Document, given: Options | None = None, previous: Snapshot | None = None
    ) -> None:
        self.document = document
        self.given = given or Options()
        known = {**previous._inherited, **previous._functions} if previous else {}
        self._inherited: dict[Section, FunctionAnalysis] = {
            s: known[s] for s in document.sections if s in known
        }
        bases = (a.for_next_edit() for s, a in known.items() if s not in self._inherited)
        replaced = {a.section.name: a for a in bases if a and a.section.line_count > edited.LONG_FUNCTION}
        self._replaced: dict[str, FunctionAnalysis] = replaced or (
            dict(previous._replaced) if previous else {}
        )
        """The long functions that the last edit touched, as they were."""
        self._functions: dict[Section, FunctionAnalysis] = {}
        self._variants: dict[object, Snapshot] = {}

    @cached_property
    def options(self) -> Options:
        """With those of the `RUN:` line."""
        return effective_options(self.document, self.given)

    @cached_property
    def instruments(self) -> Instruments:
        return Instruments(self.options, lambda text: sys.stderr.write(text))

    @cached_property
    def is_sequential(self) -> bool:
        """Whether limits or debugging output make one function's run depend on those before it."""
        owners = (owner for name, _ in self.options.given for owner in option_owners(name))
        counting = (o for owner in owners if issubclass(owner, Pass) for o in owner.counting_options)
        return any(option in self.options for option in (*counting, *instruments.OPTIONS))

    def inputs(self, section: Section) -> Inputs:
        return self.inputs_with(section, self.document.module.function(section.name), self.options)

    def inputs_with(self, section: Section, ir: IRFunction, options: Options) -> Inputs:
        return inputs_of(self.document, section, ir, options)

    def function(self, section: Section) -> FunctionAnalysis:
        if section not in self._functions:
            inputs, old = self.inputs(section), self._inherited.pop(section, None)
            if self.is_sequential:
                self._functions[section] = FunctionAnalysis(
                    section, inputs, partial(self._manager_for, section)
                )
            elif old and old.inputs == inputs:
                self._functions[section] = old
            elif (before := self._before_edit(section)) and before.inputs == inputs:
                self._functions[section] = edited.EditedAnalysis(section, before)
            else:
                self._functions[section] = FunctionAnalysis(section, inputs)
        return self._functions[section]

    def trim(self, lines: int) -> None:
        """Forget the oldest analyses, down to so many lines of functions, or the newest alone.

        The newest long function stays besides, since an edit to it starts from its findings.
        """
        known = [*self._inherited, *self._functions] if not self.is_sequential else []
        for section in [section for section in known if section.line_count > edited.LONG_FUNCTION][-1:]:
            known.remove(section)
        total = sum(section.line_count for section in known)
        for section in known[:-1]:
            if total > lines:
                total -= section.line_count
                _ = self._inherited.pop(section, None) or self._functions.pop(section)
                self._variants.clear()

    def _before_edit(self, section: Section) -> FunctionAnalysis | None:
        return self._replaced.pop(section.name, None) if self._replaced and not section.is_dump else None

    @cached_property
    def _unrun(self) -> list[Section]:
        return list(self.document.functions())[::-1]

    def _manager_for(self, section: Section) -> PassManager:
        """First run the functions before this one, so that limits count as in llc."""
        while self._unrun and self.document.start_of(self._unrun[-1]) <= self.document.start_of(section):
            if (earlier := self._unrun.pop()) is not section:
                _ = self.function(earlier).run
        return PassManager(self.options, self.instruments)

    def functions(self, only: str = "") -> Iterator[FunctionAnalysis]:
        """All, or those of one name. Of a dump, only the states that an if-conversion pass ran on."""
        analyses = (self.function(s) for s in self.document.functions() if not only or s.name == only)
        return (analysis for analysis in analyses if not analysis.inputs.in_other_dump)

    def function_at(self, line: int) -> FunctionAnalysis | None:
        section = self.document.section_at(line)
        return self.function(section) if section and section.is_function else None

    def start_of(self, analysis: FunctionAnalysis) -> int:
        return self.document.start_of(analysis.section)

    def variant(self, edits: Mapping[int, str], options: Options, remember: bool = False) -> Snapshot:
        """With whole lines replaced and options added, and without debugging output.

        `remember` keeps it, for a change that many branches will ask about.
        """
        key = tuple(edits.items()), options
        if key in self._variants:
            return self._variants[key]
        document = self.document
        for line, text in sorted(edits.items(), reverse=True):
            document = document.edit(Position(line, 0), Position(line, sys.maxsize), text)
        variant = Snapshot(document, self.given.without(*instruments.OPTIONS) | options)
        if remember:
            self._variants[key] = variant
        return variant
