"""A test in the making: one function with its keys, its IR and llc's options, and the text of all that."""

from __future__ import annotations

import re
import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ...ir.llvm.attributes import without_cpu
from ...ir.llvm.extract import extract
from ...ir.llvm.names import NAME
from ...ir.model.function import MachineFunction
from ...ir.model.operand import Kind
from ...ir.text.document import Document
from ...ir.text.header_printer import flow
from ...ir.text.llc_printer import print_body
from ...passes.analyses import Analyses
from ...passes.analyses.target import target_hooks
from ..configuration.config import FORCE_CPU, MATTR, MCPU, TARGET_OPTIONS
from ..crosscheck.arguments import option_words
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot

# They find instructions by their places, or only serve a debugger.
_FRAGILE_KEYS = ("body", "callSites", "calledGlobals", "debugValueSubstitutions", "entry_values", "jumpTable")
_PLAIN_ATTRIBUTES = ("optsize", "minsize", "optnone", "noinline", "nounwind", "cold")
_GLOBAL = re.compile(rf'&?"[^"]*"|(@{NAME})')


@dataclass(frozen=True)
class ReducedFunction:
    function: MachineFunction
    """Never changed: a move works on a clone."""
    marks: tuple[int | None, ...]
    """The source lines of the instructions that must stay, the branch first."""
    keys: Mapping[str, Any]
    passes: tuple[str, ...]
    triple: str
    cpu: str
    features: tuple[str, ...]
    options: tuple[str, ...]
    attributes: tuple[str, ...]
    ir: str
    """What the function needs of the original module. Without it, a stub has the attributes and globals."""
    table_kind: str

    @property
    def words(self) -> list[str]:
        """llc's options."""
        target = {"mtriple": self.triple, "mcpu": self.cpu, "mattr": ",".join(self.features)}
        named = [f"-{name}={value}" for name, value in target.items() if value]
        stage = [f"-run-pass={','.join(self.passes)}"]
        hooks = Analyses(self.function).get(target_hooks)
        if around := hooks and hooks.unnamed_passes.get(self.passes[-1]):
            start = f"-start-before={self.passes[0]}" if self.passes[1:] else f"-start-after={around[0]}"
            stage = [start, f"-stop-before={around[1]}"]
        return [*named, *self.options, *stage, "-verify-machineinstrs"]

    @cached_property
    def _body(self) -> tuple[list[str], dict[int | None, int]]:
        printed = print_body(self.function)
        rows = {line.row: index for index, line in reversed(list(enumerate(printed)))}
        return [f"  {line.text}".rstrip() for line in printed], rows

    def text(self, checks: Sequence[str] = (), comment: str = "") -> str:
        run = f"# RUN: llc {shlex.join(self.words)} %s -o - | FileCheck %s"
        body = [*(f"  {line}" for line in checks), *self._body[0]]
        top = [run, *(f"# {line}" for line in textwrap.wrap(comment, 78))]
        return "\n".join([*top, *self._module(), "---", *self._key_lines(), "body: |", *body, "...", ""])

    def read(self) -> Case:
        """The text as a user's mirls would read it. The new draft has the function as it was read."""
        snapshot = Snapshot(Document.parse(self.text()))
        analysis = snapshot.function(next(iter(snapshot.document.functions())))
        start, rows = analysis.section.body_rows.start, self._body[1]
        marks = tuple(
            start + rows[mark] if mark is not None and mark in rows else None for mark in self.marks
        )
        return Case(replace(self, function=analysis.function, marks=marks), snapshot, analysis)

    def _module(self) -> list[str]:
        if self.ir:
            return ["--- |", self.ir.rstrip(), "..."]
        own = "@" + (
            name if re.fullmatch(r"[A-Za-z_$.][-\w$.]*", name := self.function.name) else f'"{name}"'
        )
        instrs = [mi for block in self.function for mi in block.instrs]
        called = {op.text for mi in instrs if mi.is_call for op in mi.bundle_operands()}
        named = filter(None, _GLOBAL.findall("\n".join([*self._key_lines(), *self._body[0]])))
        lines = [
            f"declare void {name}()" if name in called else f"{name} = external global i8"
            for name in dict.fromkeys(named)
            if name != own
        ]
        if not (lines or self.attributes or any(own in line for line in self._body[0])):
            return []
        lines.append(" ".join([f"define void {own}()", *self.attributes, "{ unreachable }"]))
        return ["--- |", *(f"  {line}" for line in lines), "..."]

    def _key_lines(self) -> Iterator[str]:
        for key, value in self.keys.items():
            if value and isinstance(value, list):
                yield from (f"{key}:", *(f"  - {flow(entry)}" for entry in value))
            else:
                yield f"{key}: {flow(value)}"
        function = self.function
        operands = (op for block in function for mi in block.instrs for op in mi.bundle_operands())
        if used := sorted({op.value for op in operands if op.kind is Kind.JUMP_TABLE_INDEX}):
            yield from ("jumpTable:", f"  kind: {self.table_kind}", "  entries:")
        for index in used:
            targets = (function.blocks.get(id_) for id_ in function.jump_tables.get(index, ()))
            yield f"    - {flow({'id': str(index), 'blocks': [f'%bb.{b.number}' for b in targets if b]})}"


@dataclass(frozen=True)
class Case:
    draft: ReducedFunction
    snapshot: Snapshot
    analysis: FunctionAnalysis


def first_draft(
    snapshot: Snapshot, analysis: FunctionAnalysis, passes: Sequence[str], marks: Sequence[int | None]
) -> ReducedFunction:
    function, options, subtarget = (
        analysis.function.clone(),
        analysis.inputs.options,
        analysis.inputs.subtarget,
    )
    assert subtarget
    function.renumber()
    header, ir, forced = function.header, function.ir, options[FORCE_CPU]
    names = [key for key in header.spans if key not in _FRAGILE_KEYS and header.get(key) is not None]
    keys = {"name": function.name, "tracksRegLiveness": str(function.tracks_liveness).lower()}
    keys |= {"isSSA": str(function.is_ssa).lower()} | {key: header.get(key) for key in names}
    features = [*(() if forced else (ir.get("target-features") or "").split(",")), *options[MATTR]]
    attributes = [
        name if name in _PLAIN_ATTRIBUTES else f'"{name}"="{value}"'
        for name, value in ir.attributes
        if name in _PLAIN_ATTRIBUTES or ("-" in name and not name.startswith("target-"))
    ]
    module = snapshot.document.module
    text = (
        extract(module, [function.name], "".join(analysis.section.lines))
        if module.defines(function.name)
        else ""
    )
    words = option_words(options.without(*TARGET_OPTIONS), subtarget.triple.text)
    return ReducedFunction(
        function,
        tuple(marks),
        keys,
        tuple(passes),
        subtarget.triple.text,
        forced or ir.get("target-cpu") or options[MCPU],
        tuple(filter(None, features)),
        tuple(word for word in words if not word.startswith("-mtriple")),
        tuple(attributes),
        without_cpu(text) if forced else text,
        header.text("jumpTable", "kind"),
    )
