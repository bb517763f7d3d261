"""Compiler flags that may flip a condition."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...toolchain.drivers import CompileStage, Driver
from ..capture.compiles import SMALL_MODULE, Compiles
from ..model import FRONT_END, Form, SourceCondition
from .candidate import Goal, Intrusion, Proposal
from .obstacles import ObstacleKind, obstacle_kind, was_select

_FOLDING = "-two-entry-phi-node-folding-threshold={0} -phi-node-folding-threshold={0}"
_THRESHOLDS = (8, 20)
_NO_CMOV_CONVERSION = "-x86-cmov-converter=false"
# By pass: what undoes its work.
_SWITCHES = {
    "x86-cmov-conversion": [_NO_CMOV_CONVERSION],
    "codegenprepare": ["-disable-cgp-select2branch"],
    "select-optimize": ["-disable-select-optimize", "-aarch64-select-opt=false"],
    "early-ifcvt": ["-disable-early-ifcvt"],
    "if-converter": ["-ifcvt-limit=0"],
    "aarch64-ccmp": ["-aarch64-enable-ccmp=false"],
    "hexagon-early-if": ["-hexagon-eif=false"],
}


class _Feature(NamedTuple):
    llvm: str
    """As `-mattr` spells it; empty where only a CPU has it."""
    clang: str
    what: str


_FEATURES = {
    "X86": [
        _Feature("+cmov", "-march=i686", "CMOV"),
        _Feature("+bmi,+lzcnt", "-mbmi -mlzcnt", "TZCNT and LZCNT"),
        _Feature("+sse4.1", "-msse4.1", "SSE4.1's blends"),
        _Feature("+avx512f", "-mavx512f", "AVX-512's masks"),
    ],
    "ARM": [_Feature("", "-mcpu=cortex-m3", "Thumb-2's IT")],
    "PowerPC": [
        _Feature("+isel", "-misel", "ISEL"),
        _Feature("+power9-vector", "-mcpu=pwr9", "POWER9's instructions"),
    ],
    "SystemZ": [_Feature("+load-store-on-cond,+load-store-on-cond-2", "-march=z15", "load on condition")],
    "Mips": [_Feature("+mips32r2", "-march=mips32r2", "MOVN and MOVZ")],
    "Sparc": [_Feature("+v9", "-mcpu=v9", "V9's conditional moves")],
    "RISCV": [
        _Feature("+zicond", "", "Zicond's conditional zero"),
        _Feature("+zbb", "", "Zbb's counts, minimum and maximum"),
        _Feature("+zicond,+zdinx", "", "Zicond, and floats in integer registers, which changes the ABI"),
    ],
}


class BuildTarget(NamedTuple):
    triple: str
    backend: str
    pipeline: tuple[str, ...]
    features: str
    """The module's `target-features`."""


def _option(driver: Driver, options: str, stage: CompileStage = CompileStage.ASSEMBLY) -> Proposal:
    flags = tuple(driver.llvm_flags(options.split()))
    return Proposal(f"`{shlex.join(flags)}`", Intrusion.OPTION, flags, stage=stage)


def flag_candidates(compiles: Compiles, function: str, condition: SourceCondition) -> Iterator[Proposal]:
    driver, obstacle = compiles.driver, obstacle_kind(condition)
    features = compiles.optimised.module.function(function).get("target-features") or ""
    target = BuildTarget(compiles.triple, compiles.backend, tuple(compiles.pipeline), features)
    for level in _levels(driver, condition):
        flags = tuple(driver.level_flags(level))
        yield Proposal(f"`{flags[0]}`", Intrusion.LEVEL, flags, is_obvious=level == "3")
    if driver.level == "0":
        return
    codes = {reason.code for reason in condition.reasons}
    if condition.form.jumps and "condition-split" in codes:
        yield _option(driver, "-jump-is-expensive")._replace(goal=Goal.JOIN)
    if "stores-sunk" in codes:
        yield _option(driver, "-sink-common-insts=false", CompileStage.OPTIMISED)
    for step in condition.steps:
        for options in _SWITCHES.get(step.pass_name, ()):
            if "aarch64" not in options or target.backend == "AArch64":
                yield _option(driver, options)
    if condition.form.jumps and obstacle is not ObstacleKind.CONTROL:
        # Where a compile is costly, thresholds near each other share one.
        thresholds = _THRESHOLDS * (len(compiles.front.text) > SMALL_MODULE)
        yield from _against_branch(driver, target, condition, thresholds)
    if condition.form is not Form.BRANCH:
        yield from _for_branch(driver, target, condition)


def _levels(driver: Driver, condition: SourceCondition) -> str:
    """The optimiser weighs a branch alike at every level above 0, but for what -O2 and -O3 add to it.

    The back end's choices turn on -O3 and on optimising for size.
    """
    if driver.level == "0":
        return "2"
    if obstacle_kind(condition) is ObstacleKind.CONTROL:
        return ""
    is_back_ends = was_select(condition) or not condition.is_written or not condition.form.jumps
    wanted = "23" if driver.level in "1sz" else "3" if driver.level == "2" else "2"
    return wanted + ("z" if driver.level == "s" else "s") * (is_back_ends and driver.tool.kind != "llc")


def _against_branch(
    driver: Driver, target: BuildTarget, condition: SourceCondition, thresholds: Sequence[int]
) -> Iterator[Proposal]:
    is_x86 = target.backend == "X86"
    # The back end may predicate what the optimiser cannot speculate.
    if (
        condition.decided_by != FRONT_END
        or (is_x86 and "+cmov" not in target.features)
        or target.backend == "ARM"
        or (not is_x86 and obstacle_kind(condition) is ObstacleKind.NONE)
    ):
        yield from _features(driver, target, condition)
    if was_select(condition) or not condition.is_written:
        return
    codes = {reason.code for reason in condition.reasons}
    is_unsafe = obstacle_kind(condition) is ObstacleKind.MEMORY
    # A division that stops SimplifyCFG cannot trap on AArch64 or PowerPC, so early-ifcvt may speculate it.
    if (
        "early-ifcvt" in target.pipeline
        and "arm-branches" not in codes
        and (not is_unsafe or "arm-division" in codes)
    ):
        yield _option(driver, "-x86-early-ifcvt" if is_x86 else "-stress-early-ifcvt")
    if is_unsafe:
        return
    if margin := next((reason.margin for reason in condition.reasons if reason.margin), None):
        needed = next((step for step in thresholds if step >= margin.needed), margin.needed)
        yield _option(driver, f"{margin.option}={needed}", CompileStage.OPTIMISED)
    elif driver.optimises:
        yield _option(driver, _FOLDING.format(20), CompileStage.OPTIMISED)


def _for_branch(driver: Driver, target: BuildTarget, condition: SourceCondition) -> Iterator[Proposal]:
    if (odds := condition.clues.odds) and odds > 0.51:
        threshold = math.ceil(round(100 * odds, 4)) - 1
        # Both the optimiser and the back end read it.
        yield _option(driver, f"-predictable-branch-threshold={threshold}", CompileStage.FRONT_END)
    # In a source file an edit does this for the one condition.
    if driver.tool.kind == "llc" and any(step.pass_name == "simplifycfg" for step in condition.steps):
        yield _option(driver, _FOLDING.format(0), CompileStage.OPTIMISED)
    if target.backend == "X86" and condition.form is Form.SELECT:
        yield _option(driver, "-x86-cmov-converter-force-all")


def _features(driver: Driver, target: BuildTarget, condition: SourceCondition) -> Iterator[Proposal]:
    present = set(target.features.split(","))
    # A CMOV that a pass has turned back into a branch was there already.
    for feature in () if condition.decided_by == "x86-cmov-conversion" else _FEATURES.get(target.backend, ()):
        if feature.llvm and present.issuperset(feature.llvm.split(",")):
            continue
        if driver.tool.kind != "clang":
            spelling = "-mattr=" if driver.tool.kind == "llc" else "-Ctarget-feature="
            flags = [spelling + feature.llvm] if feature.llvm and "zdinx" not in feature.llvm else []
        elif target.backend == "RISCV":
            flags = _riscv_flags(driver, target, feature.llvm.replace("+", "").split(","))
        else:
            is_pointless = target.backend == "ARM" and not re.match(r"thumbv(?:6m|8m\.base)", target.triple)
            flags = [] if is_pointless else feature.clang.split()
        if flags:
            yield Proposal(f"`{' '.join(flags)}`, for {feature.what}", Intrusion.HARDWARE, tuple(flags))


def _riscv_flags(driver: Driver, target: BuildTarget, extensions: list[str]) -> list[str]:
    bits, present = "64" if "64" in target.triple.partition("-")[0] else "32", target.features.split(",")
    letters = "".join(letter for letter in "mafdcv" if f"+{letter}" in present)
    given = [flag.removeprefix("-march=") for flag in driver.flags if flag.startswith("-march=")]
    base, *named = (given[-1] if given else f"rv{bits}i{letters}").split("_")
    abi = []
    if "zdinx" in extensions:
        base = f"rv{bits}i{re.sub('[fdv]', '', letters)}"
        abi = ["-mabi=lp64" if bits == "64" else "-mabi=ilp32"]
    return [f"-march={'_'.join(dict.fromkeys([base, *named, *extensions]))}", *abi]
