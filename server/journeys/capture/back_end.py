"""Dumps of the back end, on as small a part of the module as gives the real build's code."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ....ir.dumps.stream import Dump, Splitter
from ...explain.modelled import is_modelled
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, CompileStage
from ...toolchain.process import ToolError
from ..lineage.listing import functions_in, jumps_in
from .compiles import SMALL_MODULE, Compiles
from .excerpts import cut_out
from .final_code import SHORT_MASKS
from .optimiser import location_options, only

# Analyses, and passes that neither make nor remove a jump or a select. Any other, a fork's too, is watched.
_HARMLESS = frozenset(
    """tti targetlibinfo aa basic-aa domtree postdomtree loops branch-prob block-freq
    lazy-branch-prob lazy-block-freq opt-remark-emitter scalar-evolution iv-users loop-simplify
    canon-freeze loop-reduce gc-lowering shadow-stack-gc-lowering consthoist replace-with-veclib
    post-inline-ee-instrument complex-deinterleaving interleaved-access interleaved-load-combine
    global-merge barrier objc-arc-contract safe-stack debug-ata type-promotion
    arm-mve-gather-scatter-lowering mve-laneinterleave lazy-machine-block-freq
    machine-block-freq machinedomtree machinepostdomtree machine-loops machine-cycles
    machine-trace-metrics machine-opt-remark-emitter machine-domfrontier slotindexes liveintervals
    livevars livestacks livedebugvars livedebugvalues virtregmap liveregmatrix edge-bundles
    spill-code-placement reaching-defs-analysis reaching-deps-analysis gc-analysis opt-phis
    stack-coloring localstackalloc early-machinelicm machinelicm machine-sink postra-machine-sink
    machine-combiner detect-dead-lanes init-undef processimpdefs phi-node-elimination
    twoaddressinstruction register-coalescer rename-independent-subregs machine-scheduler greedy
    virtregrewriter regallocscoringpass stack-slot-coloring machine-cp removeredundantdebugvalues
    fixup-statepoint-caller-saved shrink-wrap machine-latecleanup break-false-deps kcfi postmisched
    post-RA-sched fentry-insert xray-instrumentation patchable-function funclet-layout
    remove-loads-into-fake-uses stackmap-liveness machine-sanmd stack-frame-layout unpack-mi-bundles
    cfi-fixup cfi-instr-inserter arm-ldst-opt arm-prera-ldst-opt arm-execution-domain-fix
    thumb2-reduce-size arm-sls-hardening arm-fix-cortex-a57-aes-1742098 arm-branch-targets
    arm-mve-vpt aarch64-ldst-opt x86-execution-domain-fix x86-fixup-bw-insts x86-fixup-LEAs
    x86-optimize-LEAs x86-compress-evex x86-avoid-SFB x86-fixup-leas x86-optimize-leas
    x86-avoid-sfb x86-cf-opt x86-fixup-vector-constants lrshrink aarch64-stp-suppress
    aarch64-a57-fp-load-balancing riscv-fold-mem-offset riscv-merge-base-offset
    riscv-load-store-opt""".split()
)
# These have nothing to do unless the IR holds one of the words.
_NEEDS = {
    "atomic-expand": ("atomic", "cmpxchg", "fence"),
    "callbrprepare": ("callbr",),
    "dwarf-eh-prepare": ("resume ",),
    "expand-reductions": ("@llvm.vector.reduce",),
    "mve-tail-predication": ("@llvm.get.active.lane",),
    "partially-inline-libcalls": ("sqrt",),
    "scalarize-masked-mem-intrin": ("@llvm.masked", "@llvm.experimental.vector"),
}
_LOOP_PASS = "loop-reduce"
_SELECTORS = re.compile(r"irtranslator|.*-isel")


class Part(NamedTuple):
    names: Sequence[str]
    module: str = ""
    """Empty for the real compile of the whole file."""


def can_cut(compiles: Compiles) -> bool:
    return compiles.driver.takes_modules and len(compiles.optimised.text) > SMALL_MODULE


def _faithful(compiles: Compiles, names: Sequence[str], assembly: str) -> list[str]:
    """The functions that have the same jumps in this assembly as in the real build."""
    own, real = dict(functions_in(assembly, names)), compiles.code.texts
    return [name for name in names if name in own and jumps_in(own[name]) == jumps_in(real[name])]


def part_for(compiles: Compiles, name: str, control: Control) -> Part:
    with suppress(ToolError):
        if module := can_cut(compiles) and cut_out(compiles.optimised.module, [name]):
            if _faithful(
                compiles,
                [name],
                compiles.driver.compile(CompileRequest(CompileStage.ASSEMBLY, module=module), control).text,
            ):
                return Part([name], module)
    return Part([name])


def watch_cut(compiles: Compiles, names: Sequence[str], control: Control) -> tuple[Part, list[Dump]]:
    """Watches the functions compiled alone. The part names those whose jumps are the real build's."""
    dumps: list[Dump] = []
    with suppress(ToolError):
        if module := can_cut(compiles) and cut_out(compiles.optimised.module, names):
            assembly = _watch(compiles, Part(names, module), dumps.append, control)
            return Part(_faithful(compiles, names, assembly), module), dumps
    return Part([]), []


def watch_back_end(
    compiles: Compiles,
    names: Sequence[str],
    cut: tuple[Part, list[Dump]],
    take: Callable[[Dump, Sequence[str]], None],
    control: Control,
) -> Iterator[Part]:
    """Yields each part once its dumps are taken.

    Functions that `cut` lacks are watched in the real compile.
    """
    part, dumps = cut
    if faithful := part.names:
        dumps.reverse()
        while dumps:
            take(dumps.pop(), faithful)
        yield part
    if others := [name for name in names if name not in faithful]:
        _watch(compiles, Part(others), lambda dump: take(dump, others), control)
        yield Part(others)


def modelled_passes(compiles: Compiles) -> list[str]:
    return [name for name in dict.fromkeys(compiles.pipeline) if is_modelled(name)]


def _watch(compiles: Compiles, part: Part, take: Callable[[Dump], None], control: Control) -> str:
    """Returns the assembly."""
    driver, pipeline = compiles.driver, compiles.pipeline
    first = next((index for index, name in enumerate(pipeline) if _SELECTORS.fullmatch(name)), 0)
    on_ir, on_mir = (
        [name for name in dict.fromkeys(names) if name not in _HARMLESS]
        for names in (pipeline[:first], pipeline[first:])
    )
    text = part.module or compiles.optimised.text
    on_ir = [name for name in on_ir if name not in _NEEDS or any(word in text for word in _NEEDS[name])]
    # -print-changed misses the back end's IR passes. In the filter, an empty name matches unregistered
    # passes.
    options = ["-print-changed=quiet", SHORT_MASKS, *location_options(compiles), *only(part.names)]
    options += [f"-print-after={','.join(on_ir)}", f"-filter-passes=,{','.join(on_mir)}"] * bool(on_mir)
    options += (f"-print-before={name}" for name in modelled_passes(compiles))
    # A loop pass prints only its loop, so its work is seen before the next pass.
    later = pipeline[pipeline.index(_LOOP_PASS) : first] if _LOOP_PASS in pipeline[:first] else []
    after_loops = next((name for name in later if name in on_ir and pipeline.count(name) == 1), "")
    options += [f"-print-before={after_loops}"] * bool(after_loops)

    def take_own(dump: Dump) -> None:
        if dump.is_before and dump.pass_name == after_loops:
            dump = dump._replace(pass_name=_LOOP_PASS, is_before=False)
        # Leaves out the optimiser's `simplifycfg`, whose banner, unlike the back end's, names a function.
        if not dump.unit or "# Machine code" in dump.text[:2000]:
            take(dump)

    splitter = Splitter(take_own)
    remarks = driver.remark_flags("select-optimize")
    request = CompileRequest(
        CompileStage.ASSEMBLY, options, remarks, part.module, listen=splitter.feed, prints_passes=True
    )
    assembly = driver.compile(request._replace(functions=part.names), control).text
    splitter.close()
    return assembly


def mir_before(compiles: Compiles, part: Part, pass_name: str, control: Control) -> str:
    request = CompileRequest(CompileStage.ASSEMBLY, [f"-stop-before={pass_name}"], module=part.module)
    return compiles.driver.compile(request._replace(functions=part.names), control).text
