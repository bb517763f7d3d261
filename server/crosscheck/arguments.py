"""llc's command line. It is spelled afresh from options that mirls has read, never copied from a file."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...passes.analyses.target import target_hooks
from ...passes.framework.registry import declared_options
from ...passes.options import Options
from ..configuration.config import FORCE_CPU, MARCH, MATTR, MCPU, MTRIPLE, OPT_LEVEL, RUN_PASS, triple_of
from ..errors import InputError
from ..printable import printable
from ..workspace.analysis import FunctionAnalysis

_PLAIN_VALUE = re.compile(r"[\w.,+-]*", re.ASCII)
_PLAIN_NAME = re.compile(r"\w[\w.-]*", re.ASCII)
_OURS_ALONE = "not in llc"


def option_words(options: Options, module_triple: str, unknown_cpu: str = "") -> list[str]:
    """The target, and the options of passes. Dumps, traces and mirls's own options stay here."""
    values: dict[str, object] = {
        MTRIPLE.name: triple_of(options, module_triple) if options[MTRIPLE] or options[MARCH] else "",
        MCPU.name: options[FORCE_CPU] or ("" if options[MCPU] == unknown_cpu else options[MCPU]),
        MATTR.name: options[MATTR],
    }
    for option in declared_options():
        # Some of llc's flags can only be given bare, so one that is off as usual is left out.
        off = options[option] is False and option.default is False
        if option in options and not off and _OURS_ALONE not in option.help:
            values[option.name] = options[option]
    words = [_spell(name, value) for name, value in values.items() if value not in ("", ())]
    return words + [f"-O{options[OPT_LEVEL]}"] * (OPT_LEVEL in options)


def _spell(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"-{name}" if value else f"-{name}=false"
    text = ",".join(value) if isinstance(value, tuple) else str(value)
    if not _PLAIN_VALUE.fullmatch(text):
        raise InputError(f"the value of -{name} is not fit to pass to llc: '{printable(text)}'")
    return f"-{name}={text}"


def pass_words(analysis: FunctionAnalysis, names: Sequence[str], leave_ssa: bool = False) -> list[str]:
    """Runs these passes and prints MIR. The function's own run as in the pipeline, where llc allows.

    `leave_ssa` is for an llc that cannot be told `isSSA: false`, and would skip the first folding.
    """
    for name in names:
        if not _PLAIN_NAME.fullmatch(name):
            raise InputError(f"'{printable(name)}' is not the name of a pass")
    options, hooks = analysis.inputs.options, analysis.analyses.get(target_hooks)
    if hooks and len(names) == 1 and (neighbours := hooks.unnamed_passes.get(names[0])):
        return [f"-start-after={neighbours[0]}", f"-stop-before={neighbours[1]}"]
    own = [pass_.name for pass_ in analysis.pipeline.passes if pass_.name in names]
    # `-run-pass` would run these all the same: on Thumb1, into impossible code.
    left_out = [
        name
        for name in own
        if (hooks and hooks.why_not_run(name)) or (options[OPT_LEVEL] == 0 and name not in options[RUN_PASS])
    ]
    if len(names) == 1 and own and (left_out or not (leave_ssa or names[0] in options[RUN_PASS])):
        return [f"-start-before={names[0]}", f"-stop-after={names[0]}"]
    running = ["phi-node-elimination"] * leave_ssa + [name for name in names if name not in left_out]
    return [f"-run-pass={','.join(running) or 'none'}"]
