"""`mirls compare`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...passes.options import Arguments, OptionError, Options, flag, string
from ..errors import InputError
from ..journeys.comparison import Difference, differences
from ..journeys.model import FRONT_END, UNKNOWN_PASS, Trace
from ..journeys.report import Json, condition_json, journey_line
from ..printable import printable
from ..toolchain.build import Build
from ..toolchain.choice import Language, is_compiled
from ..toolchain.projects.database import split_words
from . import compare_mir
from .files import for_each_input, input_names
from .source.options import COMPILERS, JSON, check_compilers
from .source.session import Builds, compiling
from .source.text import excerpt, said, spelled
from .terminal import paint

OTHER_CLANG = string("other-clang", "CLANG", "the second build's clang")
OTHER_RUSTC = string("other-rustc", "RUSTC", "the second build's rustc")
OTHER_LLC = string("other-llc", "LLC", "the second build's llc, for .ll files and MIR")
OTHER_FLAGS = string("other-flags", "FLAGS", "the second build gets these after the usual ones")
FORMS = flag("forms", "only the forms, without the passes, which is quick")
OPTIONS = (JSON, OTHER_CLANG, OTHER_RUSTC, OTHER_LLC, OTHER_FLAGS, FORMS, *COMPILERS)
_COMPILERS = {Language.RUST: OTHER_RUSTC, Language.IR: OTHER_LLC}
_SIDES = ("first", "second")


def run(arguments: Arguments, flags: Sequence[str] = ()) -> int:
    options, names = arguments.options, input_names(arguments)
    check_compilers(names, options, flags)
    if not all(map(is_compiled, names)):
        return _compare_mir(names, options)
    if not any(options[option] for option in (OTHER_CLANG, OTHER_RUSTC, OTHER_LLC, OTHER_FLAGS)):
        raise OptionError("say how the second build differs, with --other-clang or --other-flags")
    builds = Builds(names, options, flags)
    return for_each_input(names, lambda name: _compare(name, builds, options))


def _compare_mir(names: Sequence[str], options: Options) -> int:
    if any(map(is_compiled, names)):
        raise OptionError("compare works with MIR or with source files, and not with both at once")
    for option in (option for option in (OTHER_CLANG, OTHER_RUSTC, FORMS) if option in options):
        raise OptionError(f"--{option.name} needs a C, C++, Rust or .ll file")
    other_flags = split_words(options[OTHER_FLAGS], f"--{OTHER_FLAGS.name}") or ()
    return compare_mir.run(names, options, other_flags, options[OTHER_LLC])


def _others(name: str, builds: Builds, language: Language, options: Options) -> list[Build]:
    option = _COMPILERS.get(language, OTHER_CLANG)
    if not (options[option] or options[OTHER_FLAGS]):
        raise InputError(f"{name}: both builds are the same; give --{option.name} or --other-flags")
    found = builds.listed(name, split_words(options[OTHER_FLAGS], f"--{OTHER_FLAGS.name}") or ())
    return [replace(build, compiler=options[option] or build.compiler) for build in found]


def _compare(name: str, builds: Builds, options: Options) -> int:
    with compiling(name):
        firsts = builds.listed(name)
        pairs = zip(firsts, _others(name, builds, firsts[0].language, options), strict=True)
    return max([_compare_pair(name, builds, pair, options) for pair in pairs])


def _compare_pair(name: str, builds: Builds, pair: tuple[Build, Build], options: Options) -> int:
    build = pair[0]
    with compiling(name) as bar:
        one = builds.tracer(build)
        traces = [one.outline(bar.control)]
    with compiling(name, "other-") as bar:
        other = builds.tracer(pair[1])
        traces.append(other.outline(bar.control))
        found = differences(one, other, bar.control, not options[FORMS])
    if build.link or pair[1].link or build.path.resolve() != Path(name).resolve():
        found = [d for d in found if any(one.is_file(at.file, Path(name)) for at in d.condition.chain)]
    if options[JSON]:
        both = [
            {"compiler": t.compiler, "target": t.triple, "level": t.level, "notes": t.notes} for t in traces
        ]
        about = {"file": name} | ({"build": build.variant} if build.variant else {})
        print(json.dumps(about | {"builds": both, "changes": [_json(d, options[FORMS]) for d in found]}))
    else:
        title = f"{name} [{build.variant}]" if build.variant else name
        print(*_text(title, traces, found, build.folder, options), sep="\n")
    return bool(found)


def _json(difference: Difference, is_quick: bool) -> Json:
    condition, (form, other_form), (by, side) = difference.condition, difference.forms, difference.parting
    parting = {"parted_at": by, "parted_in": None if side is None else _SIDES[side]}
    parting["form_parted_at"] = difference.form_parting[0]
    return {
        "function": difference.function.name,
        **condition.chain[0]._asdict(),
        "inlined_at": [at._asdict() for at in condition.inlined_at],
        "form": form,
        "other_form": other_form,
        **({} if is_quick else parting),
        "first": difference.one and condition_json(difference.one),
        "second": difference.other and condition_json(difference.other),
    }


def _text(
    name: str, traces: Sequence[Trace], found: Sequence[Difference], folder: Path, options: Options
) -> Iterator[str]:
    for side, trace, more in zip(_SIDES, traces, ("", options[OTHER_FLAGS]), strict=True):
        added = f", with {more}" * bool(more)
        yield paint(
            printable(f"{name}, {side}: {trace.compiler}, {trace.triple}, {trace.level}{added}"), "dim"
        )
    notes = dict.fromkeys(note for trace in traces for note in trace.notes)
    yield from (f"{paint('note:', 'note')} {printable(note)}" for note in notes)
    # The copies that inlining makes are told once.
    groups: dict[object, list[Difference]] = {}
    for d in found:
        groups.setdefault((d.condition.chain[0], d.forms, d.parting), []).append(d)
    for alike in groups.values():
        yield from ("", *_difference_text(alike, folder, options[FORMS]))
    count = len(groups)
    yield from ("", f"{count or 'No'} condition{' differs' if count < 2 else 's differ'} in form.")


def _difference_text(alike: Sequence[Difference], folder: Path, is_quick: bool) -> Iterator[str]:
    difference = alike[0]
    at, (by, side) = difference.condition.chain[0], difference.parting
    functions = ", ".join(dict.fromkeys(f"'{d.function.display_name}'" for d in alike))
    change = paint(" → ".join(difference.forms), "kept")
    yield f"{paint(f'{spelled(folder, at)}:', 'bold')} {change} in {printable(functions)}"
    yield from excerpt(folder, at, "kept")
    if is_quick:
        return
    unnamed = {FRONT_END: "the front end", UNKNOWN_PASS: "a pass that the dumps do not show"}
    yield said(
        "they part at", unnamed.get(by, by) + ("" if side is None else f", in the {_SIDES[side]} build")
    )
    if (by_form := difference.form_parting[0]) != by:
        yield said("in form at", unnamed.get(by_form, by_form))
    for label, condition in zip(_SIDES, (difference.one, difference.other), strict=True):
        why = f". {condition.reasons[0].message}" if condition and condition.reasons else ""
        yield said(label, journey_line(condition) + why if condition else "no such condition")
