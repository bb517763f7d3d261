"""Compiler flags that may flip a condition."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ...toolchain.drivers import Driver
from ..model import FRONT_END, Form, SourceCondition
from .candidate import Intrusion, Proposal

_FOLDING = "-two-entry-phi-node-folding-threshold={0} -phi-node-folding-threshold={0}"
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


def _option(driver: Driver, options: str, proves: str = "") -> Proposal:
    flags = tuple(driver.llvm_flags(options.split()))
    return Proposal(f"`{shlex.join(flags)}`", Intrusion.OPTION, flags, proves=proves)


def flag_candidates(driver: Driver, target: BuildTarget, condition: SourceCondition) -> Iterator[Proposal]:
    levels = "2" if driver.level == "0" else "123" if not driver.optimises else "231sz"
    for level in levels.replace(driver.level, ""):
        flags = tuple(driver.level_flags(level))
        yield Proposal(f"`{flags[0]}`", Intrusion.LEVEL, flags, is_obvious=level == "3")
    if driver.level == "0":
        return
    for step in condition.steps:
        for options in _SWITCHES.get(step.pass_name, ()):
            if "aarch64" not in options or target.backend == "AArch64":
                yield _option(driver, options)
    if driver.optimises:
        yield _option(driver, "-sink-common-insts=false")
    if condition.form.jumps:
        yield from _against_branch(driver, target, condition)
    if condition.form is not Form.BRANCH:
        yield from _for_branch(driver, target, condition)


def _against_branch(driver: Driver, target: BuildTarget, condition: SourceCondition) -> Iterator[Proposal]:
    is_x86 = target.backend == "X86"
    if (
        condition.decided_by != FRONT_END
        or (is_x86 and "+cmov" not in target.features)
        or target.backend == "ARM"
    ):
        yield from _features(driver, target)
    if any(reason.code == "condition-split" for reason in condition.reasons):
        yield _option(driver, "-jump-is-expensive")
    if driver.optimises:
        yield _option(driver, _FOLDING.format(20), proves="speculation-limit")
    if "early-ifcvt" in target.pipeline:
        yield _option(driver, "-x86-early-ifcvt" if is_x86 else "-stress-early-ifcvt")


def _for_branch(driver: Driver, target: BuildTarget, condition: SourceCondition) -> Iterator[Proposal]:
    if (odds := condition.clues.odds) and odds > 0.51:
        yield _option(driver, f"-predictable-branch-threshold={math.ceil(round(100 * odds, 4)) - 1}")
    if driver.optimises:
        yield _option(driver, _FOLDING.format(0))
    if target.backend == "X86":
        yield _option(driver, "-x86-cmov-converter-force-all")


def _features(driver: Driver, target: BuildTarget) -> Iterator[Proposal]:
    present = set(target.features.split(","))
    for feature in _FEATURES.get(target.backend, ()):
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
            yield Proposal(f"`{' '.join(flags)}`, for {feature.what}", Intrusion.FEATURE, tuple(flags))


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
