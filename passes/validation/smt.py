"""The bridge to z3: integers that turn into bit-vector formulas, and the questions about them.

Formulas go to z3 as SMT-LIB text, which is several times faster than building them with its Python API. z3 is
loaded when the first question is asked.
"""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

from .integers import Number, bit, low
from .program import Undecided

CPU_SECONDS = 3.0
# `rlimit` counts z3's own work on a question, about two seconds of it, so a busy machine gives the same
# answers. `timeout` goes by the clock, and only guards the few steps that z3 does not count. By default, z3
# would evaluate every definition in each solution that it finds. No logic is set: under QF_BV, z3 is faster
# on small questions, but took minutes over large ones in spite of these limits.
_PREAMBLE = """(reset)
(set-option :rlimit 4000000) (set-option :timeout 30000) (set-option :model.user_functions false)"""
_VALUE = re.compile(r"#([xb])([0-9a-f]+)\)")
_loaded = threading.local()
_serials = count()


class OutOfTime(Undecided):
    def __init__(self) -> None:
        super().__init__("the solver ran out of time")


def _width(least: int, most: int) -> int:
    return max(most.bit_length(), 1) if least >= 0 else max(most, ~least).bit_length() + 1


def _span(value: Number) -> tuple[int, int]:
    return (value.least, value.most) if isinstance(value, Word) else (int(value), int(value))


def _text(value: Number, width: int) -> str:
    """Modulo 2 to the `width`."""
    if not isinstance(value, Word):
        return f"(_ bv{value % (1 << width)} {width})"
    if width < value.width:
        return f"((_ extract {width - 1} 0) {value.name})"
    how = "sign" if value.least < 0 else "zero"
    return value.name if width == value.width else f"((_ {how}_extend {width - value.width}) {value.name})"


class Word:
    """An unknown integer between two bounds. Its bit-vector is wide enough for both, so nothing overflows."""

    __slots__ = ("least", "most", "name", "solver", "width")

    def __init__(self, solver: Solver, least: int, most: int) -> None:
        self.solver, self.least, self.most = solver, least, most
        self.name, self.width = f"w{next(_serials)}", _width(least, most)

    def _derive(self, form: str, bounds: Iterable[int], *args: Number) -> Number:
        bounds = list(bounds)
        word = Word(self.solver, min(bounds), max(bounds))
        if word.least == word.most:
            return word.least
        return self.solver.define(word, form.format(*(_text(arg, word.width) for arg in args)))

    def __add__(self, other: Number) -> Number:
        least, most = _span(other)
        return self._derive("(bvadd {} {})", (self.least + least, self.most + most), self, other)

    def __neg__(self) -> Number:
        return self._derive("(bvneg {})", (-self.least, -self.most), self)

    def __invert__(self) -> Number:
        return self._derive("(bvnot {})", (~self.least, ~self.most), self)

    def __sub__(self, other: Number) -> Number:
        return self + -other

    def __rsub__(self, other: Number) -> Number:
        return -self + other

    def __mul__(self, other: Number) -> Number:
        bounds = (a * b for a in _span(self) for b in _span(other))
        return self._derive("(bvmul {} {})", bounds, self, other)

    def _bitwise(self, name: str, other: Number) -> Number:
        spans = _span(self), _span(other)
        bits = max(max(most, ~least).bit_length() for least, most in spans)
        bounds = -(1 << bits) * any(least < 0 for least, _ in spans), (1 << bits) - 1
        if name == "bvand" and (limits := [most for least, most in spans if least >= 0]):
            bounds = 0, min(limits)
        return self._derive(f"({name} {{}} {{}})", bounds, self, other)

    def __and__(self, other: Number) -> Number:
        is_idle = isinstance(other, int) and self.least >= 0 and ~other & (1 << self.width) - 1 == 0
        return self if is_idle else self._bitwise("bvand", other)

    def __or__(self, other: Number) -> Number:
        return self._bitwise("bvor", other)

    def __xor__(self, other: Number) -> Number:
        return self._bitwise("bvxor", other)

    __radd__, __rmul__, __rand__, __ror__, __rxor__ = __add__, __mul__, __and__, __or__, __xor__

    def _shift(self, value: Number, amount: Number, is_left: bool) -> Number:
        bounds = [a << b if is_left else a >> b for a in _span(value) for b in _span(amount)]
        word = Word(self.solver, min(bounds), max(bounds))
        if word.least == word.most:
            return word.least
        width = max(word.width, _width(*_span(value)), _width(*_span(amount))) + 1
        shifted = f"({'bvshl' if is_left else 'bvashr'} {_text(value, width)} {_text(amount, width)})"
        return self.solver.define(word, f"((_ extract {word.width - 1} 0) {shifted})")

    def __lshift__(self, amount: Number) -> Number:
        return self._shift(self, amount, True)

    def __rshift__(self, amount: Number) -> Number:
        return self._shift(self, amount, False)

    def __rlshift__(self, value: Number) -> Number:
        return self._shift(value, self, True)

    def __rrshift__(self, value: Number) -> Number:
        return self._shift(value, self, False)

    def _compare(self, relation: str, other: Number) -> Number:
        width = max(self.width, _width(*_span(other))) + 1
        holds = f"({relation} {_text(self, width)} {_text(other, width)})"
        return self.solver.define(Word(self.solver, 0, 1), f"(ite {holds} #b1 #b0)")

    def __eq__(self, other: Number) -> Number:
        return self._compare("=", other)

    def __ne__(self, other: Number) -> Number:
        return self._compare("distinct", other)

    def __lt__(self, other: Number) -> Number:
        return self._compare("bvslt", other)

    def __le__(self, other: Number) -> Number:
        return self._compare("bvsle", other)

    def __gt__(self, other: Number) -> Number:
        return self._compare("bvsgt", other)

    def __ge__(self, other: Number) -> Number:
        return self._compare("bvsge", other)

    def __bool__(self) -> bool:
        raise TypeError("a meaning must not branch on a value; use `pick`")

    def choose(self, true: Number, false: Number) -> Number:
        form = f"(ite (= {_text(self, 1)} #b1) {{}} {{}})"
        return self._derive(form, (*_span(true), *_span(false)), true, false)


class Solver:
    """A series of questions that share a time limit. Asking a new solver ends the thread's previous one."""

    def __init__(self) -> None:
        self._script: list[str] = []
        self._seconds, self._is_open = CPU_SECONDS, False
        self._memberships: dict[tuple[str, int], Number] = {}
        self._assumable: set[str] = set()

    def unknown(self, bits: int) -> Word:
        word = Word(self, 0, (1 << bits) - 1)
        self._script.append(f"(declare-const {word.name} (_ BitVec {bits}))")
        return word

    def function(self, arity: int, bits: int) -> str:
        name, sort = f"f{next(_serials)}", f"(_ BitVec {bits})"
        self._script.append(f"(declare-fun {name} ({f'{sort} ' * arity}) {sort})")
        return name

    def call(self, function: str, args: Sequence[Number], bits: int) -> Word:
        text = " ".join(_text(arg, bits) for arg in args)
        return self.define(Word(self, 0, (1 << bits) - 1), f"({function} {text})")

    def define(self, word: Word, text: str) -> Word:
        self._script.append(f"(define-fun {word.name} () (_ BitVec {word.width}) {text})")
        return word

    def is_among(self, subject: Number, outcomes: int) -> Number:
        """Whether a small number is in a set, which has a bit for each."""
        if not isinstance(subject, Word):
            return bit(outcomes, low(subject, 5))
        if (key := (subject.name, outcomes)) not in self._memberships:
            self._memberships[key] = bit(outcomes, low(subject, 5))
        return self._memberships[key]

    def can_hold(self, conditions: Iterable[Number]) -> bool:
        """Whether all, each 0 or 1, can be 1 at once. Raises OutOfTime."""
        conditions = list(conditions)
        if any(not isinstance(condition, Word) and not condition for condition in conditions):
            return False
        if self._seconds <= 0:
            raise OutOfTime
        # As assumptions, so that what z3 has learnt of a condition serves the next question too.
        words = [condition for condition in conditions if isinstance(condition, Word)]
        for word in words:
            if word.name not in self._assumable:
                self._assumable.add(word.name)
                self._script.append(
                    f"(declare-const {word.name}? Bool)(assert (=> {word.name}? (= {_text(word, 1)} #b1)))"
                )
        script, self._script = "".join(self._script), []
        answer = self._run(
            f"{script}(check-sat-assuming ({' '.join(f'{word.name}?' for word in words)}))"
        ).split()[-1]
        if answer not in ("sat", "unsat"):
            raise OutOfTime
        return answer == "sat"

    def values(self, numbers: Sequence[Number]) -> list[int]:
        """In the solution just found, of numbers that are not negative and were made before it was sought."""
        names = [number.name for number in numbers if isinstance(number, Word)]
        answer = self._run(f"(get-value ({' '.join(names)}))") if names else ""
        found = (int(digits, 16 if base == "x" else 2) for base, digits in _VALUE.findall(answer))
        return [next(found) if isinstance(number, Word) else int(number) for number in numbers]

    def _run(self, script: str) -> str:
        z3, context = _z3()
        if not self._is_open:
            script, self._is_open = f"{_PREAMBLE}{script}", True
        began = time.thread_time()
        try:
            return str(z3.Z3_eval_smtlib2_string(context.ref(), script))
        except z3.Z3Exception as error:
            # A time limit that strikes outside `check-sat` is reported as an error.
            if "canceled" in str(error):
                self._seconds = 0
                raise OutOfTime from None
            raise
        finally:
            self._seconds -= time.thread_time() - began


def _z3() -> tuple[Any, Any]:
    """One context for each thread, since they cannot be shared."""
    import z3

    if not hasattr(_loaded, "context"):
        _loaded.context = z3.Context()
    return z3, _loaded.context
