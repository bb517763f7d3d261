"""What a pipeline such as `default<O2>` stands for in the user's `opt`."""

from __future__ import annotations

import re

from .control import Control
from .opt import Opt

_expanded: dict[tuple[object, str], str] = {}


def last_run_of(name: str, opt: Opt, pipeline: str, control: Control) -> str:
    """The pass with the parameters of its last run, or empty if the pipeline lacks it. Raises `ToolError`."""
    if (key := (opt.tool, pipeline)) not in _expanded:
        _expanded[key] = opt.transform("", pipeline, ["-print-pipeline-passes"], control)
    return "".join(re.findall(rf"(?<![\w-]){name}(?:<[^>]*>)?(?![\w-])", _expanded[key])[-1:])
