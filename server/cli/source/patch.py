"""The best edit for each condition, as one patch."""

from __future__ import annotations

import difflib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ...journeys.model import Edit, Form, SourceCondition, Trial
from ...journeys.profiles.ranking import rank


def chosen_edits(conditions: Iterable[SourceCondition], is_named: bool) -> tuple[list[Trial], int]:
    """The edits, and how many more were left out because they share lines with a costlier condition's.

    Unless the user has named the condition, only edits that remove a jump and assume nothing are taken.
    """
    chosen: list[Trial] = []
    left_out = set()
    for condition in sorted(conditions, key=rank):
        edits = (trial for trial in condition.remedies if trial.edits and not trial.flags)
        safe = (t for t in edits if is_named or (condition.form.jumps and _is_plain_gain(t)))
        if (best := next(safe, None)) and all(best.edits != other.edits for other in chosen):
            if any(_overlap(best.edits, other.edits) for other in chosen):
                left_out.add(best.edits)
            else:
                chosen.append(best)
    return chosen, len(left_out)


def _is_plain_gain(trial: Trial) -> bool:
    return not (trial.assumes or trial.form.jumps or trial.form is Form.CHAINED)


def _overlap(a: Sequence[Edit], b: Sequence[Edit]) -> bool:
    return a[0].file == b[0].file and a[0].line <= b[-1].line and b[0].line <= a[-1].line


def patch(trials: Iterable[Trial]) -> Iterator[bytes]:
    """The edits as a patch for `git apply` or `patch -p1` in the working folder. Other bytes are kept."""
    by_file: dict[Path, dict[int, str | None]] = defaultdict(dict)
    for edit in (edit for trial in trials for edit in trial.edits):
        by_file[edit.file][edit.line] = edit.text
    for path, texts in by_file.items():
        old, new = path.read_bytes().splitlines(keepends=True), list[bytes]()
        usual_end = old[0][len(old[0].rstrip(b"\r\n")) :] or b"\n"
        for number, line in enumerate(old, 1):
            if number not in texts:
                new.append(line)
            elif (text := texts[number]) is not None:
                end = line[len(line.rstrip(b"\r\n")) :]
                new += (
                    text.encode(errors="surrogateescape").replace(b"\n", end or usual_end) + end
                ).splitlines(True)
        name = os.fsencode(Path(os.path.relpath(path.resolve())).as_posix())
        # Without a tab after it, `patch` would end a name at its first blank.
        names = [prefix + name + b"\t" * (b" " in name) for prefix in (b"a/", b"b/")]
        for line in difflib.diff_bytes(difflib.unified_diff, old, new, names[0], names[1]):
            yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
