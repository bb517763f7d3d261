"""One of llc's back ends, found by triple. Each of its tables loads on first use."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

from ..problem import did_you_mean
from .instrs import InstrDesc, InstrInfo
from .registers import RegisterInfo
from .sched import SchedModel
from .tables import indices, load
from .triple import Triple, parse_triple


class TargetError(ValueError):
    """An unknown triple, architecture or CPU. The message is one line, fit for the user."""


class Processor(NamedTuple):
    """A CPU. Its features are listed without those that they imply."""

    features: tuple[str, ...]
    tune_features: tuple[str, ...]
    sched: SchedModel


class Backend:
    def __init__(self, name: str) -> None:
        self.name = name

    def __repr__(self) -> str:
        return f"Backend({self.name!r})"

    def instr(self, name: str) -> InstrDesc | None:
        return self.instrs.get(name)

    @property
    def opcodes(self) -> tuple[str, ...]:
        """Every opcode's name, at its number."""
        return self.instrs.names

    @cached_property
    def instrs(self) -> InstrInfo:
        return InstrInfo(load(f"{self.name}.instrs"))

    @cached_property
    def registers(self) -> RegisterInfo:
        return RegisterInfo(load(f"{self.name}.registers"))

    @cached_property
    def features(self) -> Mapping[str, tuple[str, ...]]:
        """Every feature, with those that it implies directly."""
        table = load(f"{self.name}.cpus")["features"]
        return {name: tuple(implied) for name, implied in table.items()}

    @cached_property
    def cpus(self) -> Mapping[str, Processor]:
        return {
            name: Processor(tuple(features), tuple(tune_features), self.sched_models[model])
            for name, (features, tune_features, model) in load(f"{self.name}.cpus")["cpus"].items()
        }

    @cached_property
    def sched_models(self) -> tuple[SchedModel, ...]:
        """The distinct scheduling models. The first is LLVM's default, which has no tables."""
        table = load(f"{self.name}.cpus")
        models = []
        for position, figures in enumerate(table["models"]):
            cpus = tuple(name for name, (_, _, model) in table["cpus"].items() if model == position)
            details = f"{self.name}.sched.{position}" if position and table["has_sched"] else None
            models.append(SchedModel(cpus[0] if cpus else "default", cpus, details, *figures))
        return tuple(models)


@cache
def _backend(name: str) -> Backend:
    return Backend(name)


def checked_triple(text: str) -> Triple:
    triple = parse_triple(text)
    if triple is None:
        hint = did_you_mean(text.partition("-")[0], load("index")["arches"])
        raise TargetError(f"unknown target triple {text!r}{hint}")
    return triple


@cache
def backend_for(triple: str) -> Backend:
    return _backend(checked_triple(triple).backend_name)


def triple_for_march(march: str) -> str:
    """The triple for llc's `-march=`. It names no system, where llc takes its host's."""
    marches = next((i["marches"] for i in indices() if march in i["marches"]), load("index")["marches"])
    if march not in marches:
        raise TargetError(f"unknown architecture {march!r}{did_you_mean(march, marches)}")
    return f"{marches[march]}--"
