"""Physical registers and register classes, under their MIR names ("$r0", "gpr")."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from itertools import accumulate

from .tables import Table


def _undelta(steps: Iterable[int], start: int = 0) -> list[int]:
    """The tables store a list of numbers as the steps from each to the next."""
    return list(accumulate(steps, initial=start))[1:]


@dataclass(frozen=True, slots=True, eq=False)
class RegClass:
    name: str
    id: int
    members: tuple[str, ...] = field(repr=False)
    # Names of the classes that this one contains, itself included.
    sub_classes: frozenset[str] = field(repr=False)
    size: int  # in bits
    allocatable: bool


class RegisterInfo:
    """A back end's registers. An unknown name has no units and is related to nothing."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.names: tuple[str, ...] = tuple(table["names"])
        self.numbers: Mapping[str, int] = {name: i for i, name in enumerate(self.names)}
        # The lane mask of each sub-register index, in LLVM's order, which counts from 1.
        self.sub_reg_indices: Mapping[str, int] = dict(table["indices"])
        self.mask_names: tuple[str, ...] = tuple(table["masks"])
        self.banks: tuple[str, ...] = tuple(table["banks"])
        self.constant = frozenset(self._named(table["constant"]))
        # In a function without a frame pointer, on a subtarget that has every register.
        self.reserved = frozenset(self._named(table["reserved"]))
        # Liveness asks these for every operand, so each is a bare cache lookup.
        self.sub_regs = cache(self._sub_regs)
        self.with_sub_regs = cache(self._with_sub_regs)
        self.super_regs = cache(self._super_regs)
        self.with_super_regs = lru_cache(256)(self._with_super_regs)
        self.aliases = cache(self._aliases)
        self.units = cache(self._units)
        self.sub_reg_lanes = cache(self._sub_reg_lanes)
        self.preserved = cache(self._preserved)

    @cached_property
    def classes(self) -> Mapping[str, RegClass]:
        """The register classes by name, in the order of LLVM's ids: larger classes first."""
        rows = self._table["classes"]
        classes = {}
        for id_, (name, members, subs, size, allocatable) in enumerate(rows):
            sub_classes = frozenset(rows[sub][0] for sub in _undelta(subs))
            classes[name] = RegClass(name, id_, self._named(members), sub_classes, size, allocatable)
        return classes

    def common_sub_class(self, first: str, second: str) -> RegClass | None:
        """The largest class inside both, as `getCommonSubClass` finds it."""
        if first not in self.classes or second not in self.classes:
            return None
        common = self.classes[first].sub_classes & self.classes[second].sub_classes
        return min((self.classes[name] for name in common), key=lambda rc: rc.id, default=None)

    def sub_reg(self, reg: str, index: str) -> str | None:
        """The part of `reg` that the sub-register index names."""
        return next((sub for sub, (name, _) in self._indexed(reg) if name == index), None)

    def overlap(self, first: str, second: str) -> bool:
        return first == second or second in self.aliases(first)

    def _sub_regs(self, reg: str) -> tuple[str, ...]:
        """Without `reg`, in the order of `MCSubRegIterator`."""
        return self._named(self._steps("subs", reg), self.numbers.get(reg, 0))

    def _with_sub_regs(self, reg: str) -> tuple[str, ...]:
        return reg, *self.sub_regs(reg)

    def _super_regs(self, reg: str) -> tuple[str, ...]:
        """Without `reg`, in the order of `MCSuperRegIterator`."""
        return self._named(self._steps("supers", reg), self.numbers.get(reg, 0))

    def _with_super_regs(self, regs: tuple[str, ...]) -> frozenset[str]:
        return frozenset(wide for reg in regs for wide in (reg, *self.super_regs(reg)))

    def _aliases(self, reg: str) -> tuple[str, ...]:
        """Without `reg`, in the order of `MCRegAliasIterator`, which is by number."""
        sharing = {other for unit in self.units(reg) for other in self._owners[unit]}
        return tuple(sorted(sharing - {reg}, key=self.numbers.__getitem__))

    def _units(self, reg: str) -> tuple[int, ...]:
        first = self._first_units[self.numbers.get(reg, 0)]
        return tuple(_undelta(self._steps("units", reg), first))

    def _sub_reg_lanes(self, reg: str) -> tuple[tuple[str, int], ...]:
        """Each sub-register with the lane mask of its index."""
        return tuple((sub, lanes) for sub, (_, lanes) in self._indexed(reg))

    def _preserved(self, mask_name: str) -> frozenset[str] | None:
        """The registers that survive a call with this mask; None for an unknown mask."""
        steps = self._table["masks"].get(mask_name)
        return None if steps is None else frozenset(self._named(steps))

    @cached_property
    def _first_units(self) -> list[int]:
        return _undelta(self._table["first_units"])

    @cached_property
    def _owners(self) -> dict[int, list[str]]:
        owners: dict[int, list[str]] = {}
        for reg in self.names:
            for unit in self.units(reg):
                owners.setdefault(unit, []).append(reg)
        return owners

    def _indexed(self, reg: str) -> Iterable[tuple[str, tuple[str, int]]]:
        indices = (self._table["indices"][i - 1] for i in _undelta(self._steps("sub_indices", reg)))
        return zip(self.sub_regs(reg), indices, strict=True)

    def _steps(self, column: str, reg: str) -> list[int]:
        steps: list[int] = self._table["lists"][self._table[column][self.numbers.get(reg, 0)]]
        return steps

    def _named(self, steps: Iterable[int], start: int = 0) -> tuple[str, ...]:
        return tuple(self.names[number] for number in _undelta(steps, start))
