"""CPUs that differ from the one that a file was compiled for, or that the target lacks."""

from functools import cache, lru_cache

from ...ir.problem import did_you_mean
from ...ir.target.backend import Backend, TargetError
from ...ir.target.subtarget import Subtarget, make_subtarget
from ...ir.target.tables import Tables

# The instruction set that a function is written in stays, whichever CPU runs it.
_MODE = "thumb-mode"


@lru_cache(maxsize=256)
def known_cpu(triple: str, cpu: str, tables: Tables | None = None) -> str:
    """Empty for one that llc would ignore. So is `native`: results must not depend on the host."""
    make_subtarget(triple, tables=tables)
    try:
        make_subtarget(triple, cpu, tables=tables)
    except TargetError:
        return ""
    return cpu


def about_unknown_cpu(subtarget: Subtarget, cpu: str) -> str:
    backend = subtarget.backend
    if cpu == "native":
        return "'native' depends on the machine that runs llc, so mirls takes the generic model"
    hint = did_you_mean(cpu, backend.cpus)
    return f"unknown {backend.name} CPU '{cpu}', for which llc and mirls take the generic model{hint}"


@cache
def _of_some_cpu(backend: Backend) -> frozenset[str]:
    """The features that a CPU brings, and those that imply one."""
    found = {name for cpu in backend.cpus.values() for name in (*cpu.features, *cpu.tune_features)}
    while more := {implied for name in found for implied in backend.features[name]} - found:
        found |= more
    while more := {name for name, implied in backend.features.items() if found.intersection(implied)} - found:
        found |= more
    return frozenset(found)


def forced_features(triple: str, cpu: str, features: str, tables: Tables | None = None) -> str:
    """What is left of `target-features` under another CPU: the choices of ABI, such as reserved registers."""
    forced = make_subtarget(triple, cpu, tables=tables)
    dropped = _of_some_cpu(forced.backend) - (set() if forced.has("noarm") else {_MODE})
    return ",".join(flag for flag in features.split(",") if flag and flag.lstrip("+-") not in dropped)
