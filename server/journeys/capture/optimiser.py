"""Dumps of the optimiser.

LLVM walks the whole module's metadata each time that it prints a function. So a few functions of a large
module are watched in an excerpt, if that gives the real result. For more, the real compile logs its
passes, and then prints only the states that one of them changed.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from ....ir.dumps.banners import pass_name_of
from ....ir.dumps.stream import Dump, Splitter, parse_dump
from ...toolchain.children import MOST_BYTES, scratch_folder
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, CompileStage
from ...toolchain.process import ToolError, text_of
from ..lineage.follower import DumpSource
from .compiles import SMALL_MODULE, Compiles, log_request, needs_log, prints_locations
from .excerpts import excerpt, has_same_sites
from .parallel import each, width

LOOP_PASSES = "loop-passes"
_BYTES_AN_INSTRUCTION = 120
_DUMPS_A_COMPILE = 100
_MANY_DUMPS = 1500
_LOG = re.compile(
    r"^ Running pass (\d+) (\S+?)(?:<.*>)? on (.*)\n(?:Running pass: .*?(?:\((\d+) instructions?\))?\n)?"
    r"((?:(?:Running analysis|Invalidating|Clearing|Skipping).*\n)*)",
    re.MULTILINE,
)
_OF_MODULES = ("AlwaysInlinerPass", "InlinerPass", "IPSCCPPass", "GlobalOptPass")
_HARMLESS = (
    "LCSSAPass",
    "LoopSimplifyPass",
    "ReassociatePass",
    "InferAlignmentPass",
    "InvalidateAnalysisPass",
)
# These drop analyses even when they only add flags, so only a change of size counts for them.
_BY_SIZE = ("TailCallElimPass", "CorrelatedValuePropagationPass")
# Some passes drop LazyValueAnalysis even when they change nothing.
_INVALIDATED = re.compile(r"Invalidating analysis: (?!LazyValue)")
_DECISIVE = (
    "simplifycfg,instcombine,instsimplify,aggressive-instcombine,inline,always-inline,sroa,early-cse,gvn,sccp,ipsccp,"
    "jump-threading,correlated-propagation,constraint-elimination,adce,bdce,tailcallelim,libcalls-shrinkwrap,"
    "loop-rotate,simple-loop-unswitch,loop-deletion,loop-unroll-full,loop-unroll,loop-idiom,loop-simplifycfg,"
    "loop-vectorize,slp-vectorizer,vector-combine,lower-constant-intrinsics,dfa-jump-threading,chr"
)


def location_options(compiles: Compiles) -> list[str]:
    return ["-print-inst-debug-locs"] * prints_locations(compiles.driver)


def only(names: Collection[str]) -> list[str]:
    # LLVM would split a name at its commas, and rustc at its blanks.
    return (
        [] if any(re.search(r"[,\s]", name) for name in names) else [f"-filter-print-funcs={','.join(names)}"]
    )


def watch_optimiser(
    compiles: Compiles,
    roots: Collection[str],
    names: Collection[str],
    take: Callable[[Dump], None],
    control: Control,
) -> None:
    """`names` are the roots and what is inlined into them."""
    is_small = len(compiles.front.text) <= SMALL_MODULE
    if (
        not is_small
        and compiles.driver.takes_modules
        and (module := excerpt(compiles.front, roots, SMALL_MODULE))
    ):
        dumps: list[Dump] = []
        with suppress(ToolError):
            own = DumpSource(_watch_all(compiles, names, module, True, dumps.append, control))
            if all(has_same_sites(own, compiles.optimised, name) for name in roots):
                for dump in dumps:
                    take(dump)
                return
    if needs_log(compiles.driver, compiles.front.text):
        _watch_changes(compiles, names, take, control)
    else:
        _watch_all(compiles, names, "", is_small, take, control)


def _watch_all(
    compiles: Compiles,
    names: Collection[str],
    module: str,
    is_small: bool,
    take: Callable[[Dump], None],
    control: Control,
) -> str:
    """Returns the optimised IR."""
    options = location_options(compiles)
    # An older LLVM shows locations only as the module's metadata. Without that, values' names must do.
    options += ["-print-loop-func-scope"] if options else ["-print-module-scope"] * is_small
    # The filter would apply to the output too, and leave out its metadata.
    options += [] if module else only(names)
    # `-print-changed=quiet` does not mention a loop that is deleted.
    options += ["-print-changed" if is_small else "-print-changed=quiet"]
    options += [f"-filter-passes={_DECISIVE}"] * (not is_small or len(module) > SMALL_MODULE // 2)
    splitter = Splitter(take)
    request = CompileRequest(
        CompileStage.OPTIMISED, options, module=module, listen=splitter.feed, prints_passes=True
    )
    optimised = compiles.driver.compile(request, control).text
    splitter.close()
    return optimised


@dataclass
class _Plan:
    """Where to print. LLVM numbers each run of a pass, and these are those numbers."""

    after: set[int] = field(default_factory=set)
    before: dict[int, str] = field(default_factory=dict)
    """Runs that follow loop passes, each with the loop pass that gets the blame for what changed."""
    size: int = 0


def _plan(log: str, names: Collection[str]) -> _Plan:
    """A pass has changed a function if its size differs afterwards, or if an analysis of it was dropped."""
    plan = _Plan()
    last: dict[str, tuple[int, str, int]] = {}
    loop_passes: dict[str, set[str]] = {}
    simplified: set[str] = set()
    combined: set[str] = set()
    for text, name, unit, count, effects in _LOG.findall(log):
        number, function = int(text), unit.partition(" in function ")[2] or unit
        if unit == "[module]" or unit.startswith("("):
            inside = names if unit == "[module]" else unit[1:-1].split(", ")
            if name in _OF_MODULES and any(member in names for member in inside):
                plan.after.add(number)
                combined.difference_update(inside)
                for member in inside:
                    last.pop(member, None)
        elif function in names and function != unit:
            loop_passes.setdefault(function, set()).update([name] * ("Clearing all analysis" in effects))
        elif function in names and count:
            earlier, removers = last.get(function), loop_passes.pop(function, None)
            is_resized = earlier is not None and earlier[2] != int(count)
            if removers is not None and (is_resized or removers):
                plan.before[number] = pass_name_of(removers.pop()) if len(removers) == 1 else LOOP_PASSES
            elif earlier and is_resized and earlier[1] not in _HARMLESS:
                plan.after.add(earlier[0])
            has_changed = bool(_INVALIDATED.search(effects)) and name not in (*_HARMLESS, *_BY_SIZE)
            if is_resized or has_changed:
                combined.discard(function)
            # InstCombine keeps the analyses, and the first SimplifyCFG has none to drop.
            done = {"InstCombinePass": combined, "SimplifyCFGPass": simplified}.get(name)
            if has_changed or (done is not None and function not in done):
                plan.after.add(number)
                plan.size += int(count) * _BYTES_AN_INSTRUCTION
            if done is not None:
                done.add(function)
            last[function] = number, name, int(count)
    return plan


def _watch_changes(
    compiles: Compiles, names: Collection[str], take: Callable[[Dump], None], control: Control
) -> None:
    """No -filter-print-funcs here, since it would change the passes' numbers."""
    driver, log = compiles.driver, compiles.outputs[1].errors
    if " Running pass " not in log:
        log = driver.compile(log_request(driver)._replace(prints_passes=True), control).errors
    plan = _plan(log, set(names))
    if plan.size > MOST_BYTES:
        raise ToolError(f"the dumps would take over {MOST_BYTES >> 20} MB; name one function")
    numbers = sorted({*plan.after, *plan.before})
    # With many dumps, more compiles than cores let the first be read while the last are printed.
    most = width() * (1 + (len(numbers) > _MANY_DUMPS))
    count = max(min(len(numbers) // _DUMPS_A_COMPILE, most), 1)
    shares = [numbers[len(numbers) * i // count : len(numbers) * (i + 1) // count] for i in range(count)]

    with scratch_folder() as scratch:

        def print_share(share: list[int], control: Control) -> Path:
            folder = Path(tempfile.mkdtemp(dir=scratch))
            options = [*location_options(compiles), f"-ir-dump-directory={folder}"]
            for when, chosen in (("after", plan.after), ("before", plan.before)):
                options += (f"-print-{when}-pass-number={number}" for number in share if number in chosen)
            driver.compile(CompileRequest(CompileStage.OPTIMISED, options, prints_passes=True), control)
            return folder

        for folder in each(print_share, shares, control, "Watching the optimiser"):
            for dump in _dumps_in(folder, plan):
                control.check()
                take(dump)


def _dumps_in(folder: Path, plan: _Plan) -> Iterator[Dump]:
    files = {
        (int(path.name.partition("-")[0]), path.stem.endswith("after")): path for path in folder.iterdir()
    }
    for (number, is_after), path in sorted(files.items()):
        dump = parse_dump(text_of(path.read_bytes()))
        path.unlink()
        if dump:
            yield dump if is_after else dump._replace(pass_name=plan.before[number], is_before=False)
