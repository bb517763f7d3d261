"""Seeded one-line slips in valid files, and what llc-22 and mirls say of them."""

import re
import subprocess
from typing import NamedTuple

from mirls.ir.syntax.statements import Label
from mirls.server.workspace.problems import section_problems
from tests.support.mir import snapshot_of

REGISTER, BLOCK = r"[$%](?!bb|ir|stack|fixed|const|jump|subreg)\w+", r"%bb\.\d+"
OPCODE = r"(?:^ *|= )(?:[a-z-]+ )*([A-Za-z]\w+)(?![.:\w])"


def _replace(pattern, make):
    def mutate(line, body, rng):
        matches = list(re.finditer(pattern, line))
        if not matches:
            return line
        match = rng.choice(matches)
        start, end = match.span(match.lastindex or 0)
        return line[:start] + make(line[start:end], re.findall(pattern, body, re.MULTILINE), rng) + line[end:]

    return mutate


def _typo(word, _, rng):
    at = rng.randrange(1, len(word))
    return word[:at] + rng.choice(["", "x", word[at] * 2]) + word[at + 1 :]


def _another(_, others, rng):
    return rng.choice(others)


MUTATIONS = {
    "delete line": lambda line, body, rng: "",
    "repeat line": lambda line, body, rng: f"{line}\n{line}",
    "cut line short": lambda line, body, rng: line[
        : rng.randrange(len(line) - len(line.lstrip()), len(line))
    ],
    "delete character": _replace(r"\S", lambda *_: ""),
    "delete operand": _replace(r", [^,(:]+", lambda *_: ""),
    "add operand": _replace(r"^(?:(?!::).)*()$", lambda _, __, rng: rng.choice([", 0", ", $noreg"])),
    "misspell opcode": _replace(OPCODE, _typo),
    "another opcode": _replace(OPCODE, _another),
    "misspell register": _replace(REGISTER, _typo),
    "another register": _replace(REGISTER, _another),
    "register to number": _replace(REGISTER, lambda *_: "7"),
    "kill register": _replace(REGISTER, lambda reg, *_: f"killed {reg}"),
    "another block": _replace(BLOCK, _another),
    "missing block": _replace(BLOCK, lambda *_: "%bb.977"),
    "another number": _replace(r"(?<= )\d+\b", lambda _, __, rng: str(rng.randrange(16))),
}


class Result(NamedTuple):
    kind: str
    outcome: str
    """found, elsewhere, missed, quiet or false-error."""
    detail: str


def llc_error(text, snapshot):
    target = ("mtriple", "march", "mcpu", "mattr")
    flags = [
        f"-{k}={v if isinstance(v, str) else ','.join(v)}" for k, v in snapshot.options.given if k in target
    ]
    command = ["llc-22", "-x=mir", "-run-pass=none", *flags, "-o", "/dev/null"]
    try:
        run = subprocess.run(command, input=text.encode(), capture_output=True, check=False, timeout=3)
    except subprocess.TimeoutExpired:  # llc's parser loops on some unfinished lines
        return "hang"
    message = re.search(r"error: .*|Bad machine code.*|$", run.stderr.decode(errors="replace"))[0]
    return (message or "crash") if run.returncode else None


def errors(snapshot):
    document = snapshot.document
    found = (
        (s, p) for s in document.sections for p in section_problems(snapshot, s) if p.severity == "error"
    )
    return {document.start_of(section) + problem.line: problem.message for section, problem in found}


def _block_lines(snapshot, line):
    section = snapshot.document.section_at(line)
    start = snapshot.document.start_of(section)
    rows = zip(section.body_rows, section.body, strict=True)
    labels = [start + row for row, parsed in rows if any(isinstance(s, Label) for s in parsed.statements)]
    end = next((label for label in labels if label > line), start + len(section.lines))
    return range(max((label for label in labels if label < line), default=start), end + 1)


def mutate(text, rng):
    snapshot = snapshot_of(text)
    document, lines = snapshot.document, text.split("\n")
    section = rng.choice([section for section in document.functions() if section.body_rows])
    rows = [row for row, parsed in zip(section.body_rows, section.body, strict=True) if parsed.statements]
    body = "".join(section.lines[row] for row in rows)
    while True:
        kind, line = rng.choice(list(MUTATIONS)), document.start_of(section) + rng.choice(rows)
        if (changed := MUTATIONS[kind](lines[line], body, rng)) != lines[line]:
            break
    mutant = "\n".join([*lines[:line], changed, *lines[line + 1 :]])
    ours, theirs = errors(snapshot_of(mutant)), llc_error(mutant, snapshot)
    if theirs is None:
        outcome = "false-error" if ours else "quiet"
    else:
        outcome = (
            "missed" if not ours else "found" if ours.keys() & _block_lines(snapshot, line) else "elsewhere"
        )
    return Result(
        kind, outcome, f"{line + 1}: {changed.strip()!r}; llc: {theirs}; mirls: {list(ours.items())[:1]}"
    )
