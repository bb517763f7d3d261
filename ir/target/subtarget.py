"""A triple, a CPU and a set of features, resolved as llc resolves them."""

from dataclasses import dataclass, field
from functools import cache

from ..problem import did_you_mean
from .backend import Backend, TargetError, backend_for, checked_triple
from .defaults import CpuRequest, completed, with_defaults
from .sched import SchedModel
from .tables import Tables
from .triple import Triple


@dataclass(frozen=True, slots=True)
class Subtarget:
    triple: Triple
    backend: Backend = field(repr=False)
    cpu: str
    tune_cpu: str
    features: frozenset[str] = field(repr=False)
    sched: SchedModel = field(repr=False)
    # Names in the feature list that the back end does not have. llc ignores them too.
    unknown_features: tuple[str, ...] = field(default=(), repr=False)

    def has(self, feature: str) -> bool:
        return feature in self.features


@cache
def make_subtarget(
    triple: str, cpu: str = "", features: str = "", tune_cpu: str = "", tables: Tables | None = None
) -> Subtarget:
    """`features` is a list such as "+neon,-crypto". An empty CPU is the target's default."""
    parsed = checked_triple(triple, tables)
    backend = backend_for(triple, tables)
    flags = tuple(_flag(backend, word) for word in features.replace(",", " ").split())
    request = with_defaults(parsed, CpuRequest(cpu, tune_cpu, flags), backend.cpus)
    for name in (request.cpu, request.tune_cpu):
        if name not in backend.cpus and name != "generic":
            hint = did_you_mean(name, backend.cpus)
            raise TargetError(f"unknown {backend.name} CPU {name!r}{hint}")
    tuned = backend.cpus.get(request.tune_cpu)
    return Subtarget(
        triple=parsed,
        backend=backend,
        cpu=request.cpu,
        tune_cpu=request.tune_cpu,
        features=completed(parsed, _resolve(backend, request)),
        sched=tuned.sched if tuned else backend.sched_models[0],
        unknown_features=tuple(flag[1:] for flag in flags if flag[1:] not in backend.features),
    )


def _flag(backend: Backend, word: str) -> str:
    """`-mattr` ignores case, and turns a feature without a sign on."""
    flag = word if word[0] in "+-" else f"+{word}"
    return flag if flag[1:] in backend.features else flag.lower()


def _resolve(backend: Backend, request: CpuRequest) -> frozenset[str]:
    enabled: set[str] = set()
    if cpu := backend.cpus.get(request.cpu):
        enabled.update(*(_closure(backend, name) for name in cpu.features))
    if tuned := backend.cpus.get(request.tune_cpu):
        enabled.update(*(_closure(backend, name) for name in tuned.tune_features))
    for flag in request.flags:
        name = flag[1:]
        if name not in backend.features:
            continue
        if flag[0] == "+":
            enabled |= _closure(backend, name)
        else:
            enabled = {other for other in enabled if name not in _closure(backend, other)}
    return frozenset(enabled)


@cache
def _closure(backend: Backend, feature: str) -> frozenset[str]:
    """A feature and all that it implies."""
    return frozenset({feature}).union(*(_closure(backend, f) for f in backend.features[feature]))
