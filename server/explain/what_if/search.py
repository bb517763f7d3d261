"""Small changes under which a kept branch converts. Each is run before it is offered."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice

from ....passes.analyses.target import target_hooks
from ....passes.decisions import Verdict
from ....passes.options import Options
from ....passes.plugins import blaming
from ...configuration.config import parse_options
from ..explanation import Explanation
from ..wording.catalogue import Category, Remedy, catalogue
from ..wording.text import Text, plain
from .attributes import attribute_edits
from .break_even import break_even
from .deletions import deletions
from .limits import about_limit, charging, is_past_limit
from .other_forms import other_forms
from .trial import WhatIf, with_options

_MOST_CPUS = 2


@blaming()
def what_ifs(explanation: Explanation, in_bulk: bool = False) -> list[WhatIf]:
    """`in_bulk` says that all branches of the function are being asked about."""
    if _is_about_select(explanation):
        return list(other_forms(explanation))
    if explanation.verdict is not Verdict.KEPT:
        return []

    def verified(trials: Iterator[WhatIf]) -> Iterator[WhatIf]:
        held = (trial for trial in trials if with_options(explanation, trial.edits, _options(trial.flags)))
        return (trial._replace(is_setting=True) for trial in held)

    remedies = list(_remedies(explanation))
    cpus = _cpus(explanation) if any(remedy.other_cpus for remedy, _ in remedies) else iter(())
    others = chain.from_iterable(_apply(explanation, *pair) for pair in remedies)
    return [
        *(_limited_edits(explanation) if in_bulk else _edits(explanation)),
        *islice(verified(cpus), _MOST_CPUS),
        *islice(verified(others), len(remedies) + 1),
    ]


def _edits(explanation: Explanation) -> list[WhatIf]:
    return [*islice(deletions(explanation), 1), *break_even(explanation)]


def _limited_edits(explanation: Explanation) -> list[WhatIf]:
    if is_past_limit(explanation):
        return []
    with charging(explanation):
        return _edits(explanation)


def afterword(explanation: Explanation, found: list[WhatIf], in_bulk: bool = False) -> Text:
    """What to say after these what-ifs, or in their place."""
    analysis, say = explanation.analysis, explanation.speaker.phrase
    if in_bulk and is_past_limit(explanation):
        return about_limit(explanation)
    if not found:
        searched = explanation.category in (Category.ILLEGAL, Category.UNPROFITABLE, Category.MISSED)
        return say("what-if-none", would="would") if searched else ()
    if _is_about_select(explanation):
        return say("what-if-reselect")
    has_source = analysis.section.is_dump or explanation.snapshot.document.module.defines(
        analysis.function.name
    )
    return say("what-if-this-mir") if has_source and any(what_if.is_setting for what_if in found) else ()


def _is_about_select(explanation: Explanation) -> bool:
    return bool(explanation.attempt) and explanation.pass_.expands_selects


@lru_cache(maxsize=256)
def _options(flags: tuple[str, ...]) -> Options:
    return parse_options(flags).options


def _remedies(explanation: Explanation) -> Iterator[tuple[Remedy, dict[str, object]]]:
    """Those of the reasons, of their rules and causes, and of what changed the region."""
    seen = set()
    for reason in (*explanation.causes, *explanation.finding.changes):
        for key in (reason.code, reason.facts.get("rule"), reason.facts.get("cause")):
            if key in catalogue().remedies and key not in seen:
                seen.add(key)
                yield catalogue().remedies[key], dict(reason.facts)


def _apply(explanation: Explanation, remedy: Remedy, facts: dict[str, object]) -> Iterator[WhatIf]:
    say, ir = explanation.speaker.phrase, explanation.analysis.inputs.ir
    document, function = explanation.snapshot.document, explanation.analysis.function.name
    for template in remedy.flags:
        flag = template.format_map(facts)
        yield WhatIf(say("what-if-flag", name=flag), (flag,))
    if present := [name for name in remedy.without if ir.has(name)]:
        if edits := attribute_edits(document, function, dict.fromkeys(present)):
            yield WhatIf(say("what-if-without", name=present[0]), edits=edits)
    for name in remedy.adding:
        if not ir.has(name) and (edits := attribute_edits(document, function, {name: ""})):
            yield WhatIf(say("what-if-adding", name=name), edits=edits)


def _cpus(explanation: Explanation) -> Iterator[WhatIf]:
    analysis = explanation.analysis
    hooks = analysis.analyses.get(target_hooks)
    for cpu in hooks.other_cpus() if hooks else ():
        text = explanation.speaker.phrase("what-if-cpu", name=cpu)
        # A function's own attributes beat -mcpu.
        own = {name: cpu for name in ("target-cpu", "tune-cpu") if analysis.inputs.ir.has(name)}
        edits = attribute_edits(explanation.snapshot.document, analysis.function.name, own) if own else ()
        yield WhatIf(text, () if "target-cpu" in own else (f"-mcpu={cpu}",), edits)


def what_if_json(explanation: Explanation, what_if: WhatIf) -> dict[str, object]:
    sentence = f"It would {plain(explanation.speaker.phrase('would'))} {plain(what_if.text)}."
    return {
        "message": f"{sentence} {plain(afterword(explanation, [what_if]))}".rstrip(),
        "flags": list(what_if.flags),
        "edits": [{"line": line + 1, "text": text} for line, text in what_if.edits],
    }
