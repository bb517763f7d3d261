"""One of llc's back ends, found by triple. Each of its tables loads on first use."""

from collections.abc import Mapping
from functools import cache, cached_property
from typing import NamedTuple

from ..problem import did_you_mean
from .instrs import InstrDesc, InstrInfo
from .registers import RegisterInfo
from .sched import SchedModel
from .tables import BUILT_IN, Table, Tables, indices, load, tables_of
from .tables import TargetError as TargetError
from .triple import Triple, parse_triple


class Processor(NamedTuple):
    """A CPU. Its features are listed without those that they imply."""

    features: tuple[str, ...]
    tune_features: tuple[str, ...]
    sched: SchedModel


class Backend:
    def __init__(self, name: str, tables: Tables) -> None:
        self.name, self.tables = name, tables

    def __repr__(self) -> str:
        return f"Backend({self.name!r})"

    def table(self, kind: str) -> Table:
        return self.tables.load(f"{self.name}.{kind}")

    def instr(self, name: str) -> InstrDesc | None:
        return self.instrs.get(name)

    @property
    def opcodes(self) -> tuple[str, ...]:
        """Every opcode's name, at its number."""
        return self.instrs.names

    @cached_property
    def instrs(self) -> InstrInfo:
        return InstrInfo(self.table("instrs"))

    @cached_property
    def registers(self) -> RegisterInfo:
        return RegisterInfo(self.table("registers"))

    @cached_property
    def features(self) -> Mapping[str, tuple[str, ...]]:
        """Every feature, with those that it implies directly."""
        table = self.table("cpus")["features"]
        return {name: tuple(implied) for name, implied in table.items()}

    @cached_property
    def cpus(self) -> Mapping[str, Processor]:
        return {
            name: Processor(tuple(features), tuple(tune_features), self.sched_models[model])
            for name, (features, tune_features, model) in self.table("cpus")["cpus"].items()
        }

    @cached_property
    def sched_models(self) -> tuple[SchedModel, ...]:
        """The distinct scheduling models. The first is LLVM's default, which has no tables."""
        table = self.table("cpus")
        models = []
        for position, figures in enumerate(table["models"]):
            cpus = tuple(name for name, (_, _, model) in table["cpus"].items() if model == position)
            details = f"sched.{position}" if position and table["has_sched"] else None
            models.append(
                SchedModel(cpus[0] if cpus else "default", cpus, self.name, self.tables, details, *figures)
            )
        return tuple(models)


@cache
def _backend(name: str, tables: Tables) -> Backend:
    return Backend(name, tables)


def built_in_backend(name: str) -> Backend | None:
    return _backend(name, BUILT_IN) if BUILT_IN.describes(name) else None


def checked_triple(text: str, tables: Tables | None = None) -> Triple:
    triple = parse_triple(text, tables)
    if triple is None:
        hint = did_you_mean(text.partition("-")[0], load("index")["arches"])
        raise TargetError(f"unknown target triple {text!r}{hint}")
    return triple


@cache
def backend_for(triple: str, tables: Tables | None = None) -> Backend:
    """From `tables` where they describe that back end."""
    name = checked_triple(triple, tables).backend_name
    if (found := tables_of(name, tables)) is None:
        raise TargetError(f"the tables of {name} were not generated; give `mirls tables` its name")
    return _backend(name, found)


def triple_for_march(march: str, tables: Tables | None = None) -> str:
    """The triple for llc's `-march=`. It names no system, where llc takes its host's."""
    marches = next((i["marches"] for i in indices(tables) if march in i["marches"]), load("index")["marches"])
    if march not in marches:
        raise TargetError(f"unknown architecture {march!r}{did_you_mean(march, marches)}")
    return f"{marches[march]}--"
