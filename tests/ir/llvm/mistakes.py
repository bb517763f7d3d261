"""Seeded one-line mistakes in a module that LLVM printed. opt says which of them are mistakes at all.

The patterns here are deliberately not mirls's reader.
"""

import re
import subprocess
from collections import Counter
from typing import NamedTuple

from mirls.ir.llvm.verifier import verify
from mirls.ir.problem import Severity

TOKEN = re.compile(r'[%@!#]?(?:[-\w.$]+:?|"[^"]*")|\S')
RESULT = re.compile(r"  (%[\w.]+) = ")
LABEL = re.compile(r"([\w.]+):")
USE = re.compile(r"(?<=[^ ] )(?<!label )%(?!struct|class|union)[\w.]+(?! \])(?![\w.])")
TERMINATOR = re.compile(r"  (br|ret|unreachable|resume)\b")
INCOMING = re.compile(r",? \[ [^][]*, (%[\w.]+) \]")


def code_of(line):
    return re.match(r'(?:[^;"]|"[^"]*")*', line)[0].rstrip()


def swapped(line, match, new, group=0):
    return line[: match.start(group)] + new + line[match.end(group) :]


def one(rng, matches):
    return rng.choice(found) if (found := list(matches)) else None


def dropped_token(rng, line, above, below):
    return (token := one(rng, TOKEN.finditer(line))) and swapped(line, token, "")


def stray_token(rng, line, above, below):
    stray = rng.choice([",", ")", "(", "]", "=", "i32", "%", "42", "oops", '"'])
    return (token := one(rng, TOKEN.finditer(line))) and swapped(line, token, f"{token[0]} {stray}")


def misspelled_word(rng, line, above, below):
    word = one(rng, (token for token in TOKEN.finditer(line) if re.fullmatch(r"[a-z]\w+", token[0])))
    cut = word and rng.randrange(len(word[0]))
    return word and swapped(line, word, word[0][:cut] + rng.choice(["", "q"]) + word[0][cut + 1 :])


def undefined_name(rng, line, above, below):
    names = (token for token in TOKEN.finditer(line) if re.fullmatch(r"[%@][\w.]+|!\d+", token[0]))
    name = one(rng, (n for n in names if n.start() > 2 and not line.startswith(("define", "declare"))))
    return name and swapped(line, name, "!9999999" if name[0][0] == "!" else f"{name[0][0]}nowhere")


def repeated_name(rng, line, above, below):
    for pattern in (RESULT, LABEL, re.compile(r"(@[\w.]+) = "), re.compile(r"(!\d+) = ")):
        if (own := pattern.match(line)) and (other := one(rng, filter(None, map(pattern.match, above)))):
            return swapped(line, own, other[1], 1)
    return None


def wrong_phi(rng, line, above, below):
    if " = phi " not in line or not (entry := one(rng, list(INCOMING.finditer(line))[1:])):
        return None
    label = one(rng, filter(None, map(LABEL.match, above + below)))
    other = f"%{label[1]}" if label else entry[1]
    return rng.choice(
        [swapped(line, entry, ""), swapped(line, entry, other, 1), swapped(line, entry, entry[0] * 2)]
    )


def lost_terminator(rng, line, above, below):
    return TERMINATOR.match(line) and rng.choice(["  fence seq_cst", "  %stray = add i32 1, 2"])


def undominated_use(rng, line, above, below):
    use, made = (
        one(rng, USE.finditer(line)),
        one(rng, filter(None, map(RESULT.match, above[-30:] + below[:30]))),
    )
    is_instruction = line.startswith("  ") and "#dbg_" not in line
    return is_instruction and use and made and swapped(line, use, made[1])


KINDS = (
    dropped_token,
    stray_token,
    misspelled_word,
    undefined_name,
    repeated_name,
    wrong_phi,
    lost_terminator,
    undominated_use,
)


class Mistake(NamedTuple):
    kind: str
    row: int
    text: str


def seeded(rng, text, kind):
    """None where no line that was tried takes this kind."""
    lines = text.split("\n")
    for row in rng.sample(range(len(lines)), min(len(lines), 300)):
        first = max((r for r in range(row) if lines[r].startswith(("define", "}"))), default=0)
        last = next((r for r in range(row, len(lines)) if lines[r] == "}"), row)
        line = code_of(lines[row])
        if line and (new := kind(rng, line, lines[first + 1 : row], lines[row + 1 : last])) and new != line:
            return Mistake(kind.__name__, row, "\n".join([*lines[:row], new, *lines[row + 1 :]]))
    return None


def error_rows(text):
    return [problem.line for problem in verify(text) if problem.severity is Severity.ERROR]


def tally(mistakes, opt, report=lambda *_: None):
    """Counts by kind and outcome: `found` on its line, `elsewhere`, `missed`, `harmless` or `false`."""
    counts = Counter()
    for mistake in mistakes:
        done = subprocess.run(
            [opt, "-passes=verify", "-disable-output"], input=mistake.text, text=True, capture_output=True
        )
        rows = error_rows(mistake.text)
        if done.returncode:
            outcome = "found" if mistake.row in rows else "elsewhere" if rows else "missed"
        else:
            outcome = "false" if rows else "harmless"
        counts[mistake.kind, outcome] += 1
        if outcome not in ("found", "harmless"):
            report(outcome, mistake, done.stderr.partition("\n")[0])
    return counts


def total(counts, *outcomes):
    return sum(count for (_, outcome), count in counts.items() if outcome in outcomes)
