"""A function's control-flow graph as DOT, with verdicts, shapes, probabilities and blockers marked.

Node `bb3` is bb.3. Its class is its branch's verdict, `near-miss`, `arm` or `plain`, for styling the SVG.
The frame around nested conditions has the class `region`.
"""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ...ir.llvm.blocks import IRDefinition, IRInstruction
from ...ir.llvm.module import Module
from ...ir.llvm.profile import branch_weights
from ...ir.model.function import Block
from ...passes.analyses.regions import Region
from ...passes.decisions import Verdict
from ..explain.explanation import explanations
from ..explain.regions import nested_regions
from ..explain.wording.speaker import percent
from ..printable import printable
from ..workspace.analysis import FunctionAnalysis
from ..workspace.snapshot import Snapshot
from .inlay_hints import outcome_label

_FILL = {"converted": "#c8e6c9", "near-miss": "#ffe0b2", "arm": "#eceff1", "blocker": "#ffcdd2"}
_MOST_BLOCKERS = _MOST_CASES = 4
_WIDEST_LABEL = 36


def _shortened(name: str) -> str:
    """Generated names differ at either end."""
    half = _WIDEST_LABEL // 2
    return name if len(name) <= _WIDEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def _quoted(*lines: str) -> str:
    """Graphviz reads backslash escapes and HTML entities even in a quoted string."""
    escaped = (
        printable(line).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'


def _opening(name: str) -> list[str]:
    lines = [f"digraph {_quoted(name)} {{", f"  label={_quoted(name)}; labelloc=t;"]
    lines.append('  graph [fontname="Helvetica"]; edge [fontname="Helvetica", fontsize=10];')
    lines.append('  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=11];')
    # A viewer that lacks Helvetica draws wider letters than Graphviz measured.
    lines.append('  node [margin="0.25,0.06"];')
    return lines


def _node(number: int, name: str, notes: Iterable[str], roles: Sequence[str]) -> str:
    wrapped = (row for text in notes for row in textwrap.wrap(text, _WIDEST_LABEL, break_on_hyphens=False))
    fill = next((_FILL[role] for role in roles if role in _FILL), "#ffffff")
    style = f'id="bb{number}", class="{" ".join(roles)}", fillcolor="{fill}"'
    return f"  bb{number} [{style}, label={_quoted(_shortened(name), *wrapped)}];"


def _ir_edges(module: Module, terminator: IRInstruction) -> dict[str, str]:
    """The label of each outgoing edge: the outcome that takes it, and its probability under a profile."""
    operation, shares = terminator.operation, Counter[str]()
    words = {
        "br": ["true", "false"] * bool(operation.operands),
        "switch": ["default", *(case.text for case, _ in operation.cases)],
        "invoke": ["normal", "unwind"],
    }.get(operation.opcode, [])
    outcomes: dict[str, list[str]] = {label: [] for label in operation.labels}
    for label, word in zip(operation.labels, words, strict=False) if operation.is_valid else ():
        outcomes[label].append(word)
    weights = branch_weights(module.metadata, terminator.attachments.get("prof", ""))
    is_weighted = len(weights) == len(operation.labels)
    for label, weight in zip(operation.labels, weights, strict=True) if is_weighted else ():
        shares[label] += weight
    return {
        label: ", ".join(said[:_MOST_CASES] + ["…"] * (len(said) > _MOST_CASES))
        + (f" {100 * shares[label] / shares.total():.3g}%" if shares.total() else "")
        for label, said in outcomes.items()
    }


def ir_dot(module: Module, function: IRDefinition) -> str:
    """Nodes are numbered in the order of the text. A block that branches shows what it tests."""
    lines, numbers = _opening(function.name), {block.name: n for n, block in enumerate(function.blocks)}
    for number, block in enumerate(function.blocks):
        last = block.terminator
        tested = last.operation.operands[:1] if last and last.opcode in ("br", "switch") else ()
        notes = [f"on {operand.text}" for operand in tested]
        lines.append(_node(number, block.name or "(unlabelled)", notes, ["plain"]))
        for label, caption in _ir_edges(module, last).items() if last else ():
            if label in numbers:
                style = f" [label={_quoted(f' {caption}')}]" if caption else ""
                lines.append(f"  bb{number} -> bb{numbers[label]}{style};")
    return "\n".join([*lines, "}", ""])


def dot(snapshot: Snapshot, analysis: FunctionAnalysis) -> str:
    function, start = analysis.function, snapshot.start_of(analysis)
    notes: defaultdict[Block, list[str]] = defaultdict(list)
    blockers: defaultdict[Block, dict[str, None]] = defaultdict(dict)
    classes: dict[int, str] = {}
    for e in explanations(snapshot, analysis):
        shape = f" ({e.shape})" if e.shape and e.verdict is Verdict.KEPT else ""
        notes[e.block].append(outcome_label(e) + shape)
        classes[e.block.id] = "near-miss" if e.is_near_miss else e.verdict.value
        for arm in e.attempt.arms if e.attempt and (e.verdict is Verdict.CONVERTED or e.is_near_miss) else ():
            classes.setdefault(arm.id, "arm")
        causes = [reason.at for reason in e.causes]
        for mi in e.blockers():
            if mi in causes and mi.line is not None:
                block, _ = analysis.instrs[mi.line]
                blockers[block][f"blocker: {mi.opcode}, line {start + mi.line + 1}"] = None

    lines = _opening(function.name)
    for block in function:
        name = f"{block}.{block.name}" if block.name else repr(block)
        texts = (*list(blockers[block])[:_MOST_BLOCKERS], *notes[block])
        roles = [classes.get(block.id, "plain"), *["blocker"] * bool(blockers[block])]
        lines.append(_node(block.id, name, texts, roles))
        for succ in block.succs:
            weight = f' [label=" {percent(block.probability(succ))}"]' if len(block.succs) > 1 else ""
            lines.append(f"  bb{block.id} -> bb{succ.id}{weight};")
    return "\n".join([*lines, *_outlines(analysis), "}", ""])


def _outlines(analysis: FunctionAnalysis) -> list[str]:
    """A dashed frame around each region of nested conditions."""
    frames: dict[Region, list[str]] = {}
    for region, nest in nested_regions(analysis):
        name, label = f"region{region.entry.id}", f"{len(nest.lines)} branches"
        style = (
            f'id="{name}"; class="region"; label="{label}"; labeljust=r; fontsize=10; style="rounded,dashed"'
        )
        inner = [line for child in region.children for line in frames.pop(child, ())]
        members = " ".join(f"bb{block};" for block in sorted(nest.blocks))
        body = [f'{style}; color="#78909c";', *inner, members]
        frames[region] = [f"  subgraph cluster_{name} {{", *(f"    {line.strip()}" for line in body), "  }"]
    return [line for frame in frames.values() for line in frame]
