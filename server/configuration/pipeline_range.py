"""Which stretch of llc's pipeline a `RUN:` line runs."""

from typing import NamedTuple

from ...passes.options import Option, Options, names, string

RUN_PASS = names("run-pass", "PASS,...", "the passes to run, or none")
START_BEFORE = string("start-before", "PASS", "the first pass that llc runs")
START_AFTER = string("start-after", "PASS", "the last pass that llc skips")
STOP_BEFORE = string("stop-before", "PASS", "the first pass that llc no longer runs")
STOP_AFTER = string("stop-after", "PASS", "the last pass that llc runs")
PASSES = names("passes", "PIPELINE", "of a .ll file: run opt first (default: as its RUN line says)")
"""On a MIR file's `RUN:` line it is llc's own option, which names machine passes."""
OPTIONS = (START_BEFORE, START_AFTER, STOP_BEFORE, STOP_AFTER, PASSES)
"""Only `RUN:` lines have them."""

_SELECTION = "codegenprepare irtranslator legalizer regbankselect instruction-select"


class Omission(NamedTuple):
    option: str
    """Such as `-start-after=if-converter`."""
    is_certain: bool
    """False where mirls does not know the place of the pass that the option names."""


def _place(order: list[str], value: str) -> int | None:
    """`machine-cp,1` is that pass's second run."""
    name, _, number = value.partition(",")
    places = [place for place, known in enumerate(order) if known == name]
    nth = int(number[:9]) if number.isdecimal() else 0
    return places[nth] if nth < len(places) else None


def _order(backend: str) -> list[str]:
    from .llc_order import ORDER

    listed = f"{_SELECTION} {ORDER.get(backend, '')}".split()
    # llc has no name for this pass.
    if backend == "ARM":
        listed.insert(listed.index("if-converter") + 1, "thumb2-it")
    return listed


def omission(options: Options, backend: str, pass_name: str) -> Omission | None:
    """Why llc would not run the pass under these options, so that mirls only assumes it."""
    for listing in (RUN_PASS, PASSES):
        if listed := options[listing]:
            return None if pass_name in listed else Omission(f"-{listing.name}={','.join(listed)}", True)
    limits: list[Option[str]] = [
        o for o in (START_BEFORE, START_AFTER, STOP_BEFORE, STOP_AFTER) if options[o]
    ]
    order, found = _order(backend) if limits else [], []
    for limit in limits:
        value = options[limit]
        ours, theirs = (0, 0) if value == pass_name else (_place(order, pass_name), _place(order, value))
        text = f"-{limit.name}={value}"
        if ours is None or theirs is None:
            found.append(Omission(text, False))
        elif (ours < theirs + (limit in (START_AFTER, STOP_AFTER))) == (limit in (START_BEFORE, START_AFTER)):
            return Omission(text, True)
    return next(iter(found), None)
