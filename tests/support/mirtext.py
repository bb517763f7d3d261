"""MIR functions in a normal form, for comparing what llc and mirls print.

It works on the text alone, so that a mistake in mirls's reader cannot hide one in a pass.
"""

import difflib
import re
from itertools import count
from typing import NamedTuple

_TABLES = ("jumpTable", "callSites")
_LIVENESS_FLAGS = {"killed", "dead", "undef", "renamable", "internal"}


class Function(NamedTuple):
    """Blocks are numbered in layout order; names, comments and debug locations are gone."""

    body: list[str]
    tables: list[str]
    """Jump tables and call sites: the parts of the header that point into the body."""

    def code(self):
        """Only blocks, edges, opcodes and explicit operands."""
        return list(filter(None, map(_code_of, self.body)))

    def __str__(self):
        indented = (line if line.startswith("bb.") else f"  {line}" for line in self.body)
        return "".join(f"{line}\n" for line in (*self.tables, *indented))


def functions(text):
    """By name."""
    documents = (_keys(document) for document in re.split(r"^---.*\n", text, flags=re.MULTILINE))
    return {keys["name"].strip().strip("'\""): _function(keys) for keys in documents if "body" in keys}


def normal_form(text):
    return "".join(f"name: {name}\n{function}" for name, function in functions(text).items())


def difference(expected, actual):
    """Of two lists of lines, llc's first."""
    return "\n".join(difflib.unified_diff(expected, actual, "llc", "mirls", lineterm=""))


def _keys(document):
    """The text under each top-level key."""
    document = re.sub(r"^(#|\.\.\.).*\n?", "", document, flags=re.MULTILINE)
    _, *parts = re.split(r"^(\w+):", document, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _function(keys):
    lines = [_bare(line) for line in keys["body"].splitlines()[1:]]
    lines = [line for line in lines if line not in ("", "successors:", "liveins:")]
    labels = (re.match(r"bb\.(\d+)", line) for line in lines)
    places = dict(zip((label[1] for label in labels if label), count()))
    names = {}

    def renumbered(line):
        line = re.sub(r"(?<![\w.])bb\.(\d+)[\w.$-]*", lambda m: f"bb.{places.get(m[1], 'gone')}", line)
        return re.sub(r"(?<![\w.])(%stack\.|%fixed-stack\.|%|!)(\d+)\b", by_first_use, line)

    def by_first_use(match):
        family = names.setdefault(match[1], {})
        return f"{match[1]}{family.setdefault(match[2], len(family))}"

    tables = (line for key in _TABLES if key in keys for line in sorted(_table(key, keys[key])))
    return Function([renumbered(line) for line in lines], [renumbered(line) for line in tables])


def _bare(line):
    line = re.sub(r'("[^"]*")| */\*.*?\*/|;.*', lambda match: match[1] or "", line)
    line = re.sub(r",? debug-location (!\d+|!DILocation\((?:[^()]|\([^()]*\))*\))", "", line)
    # Metadata without a number is printed as its address, which differs between two runs of llc.
    line = re.sub(r"<0x[0-9a-f]+>", "<address>", line)
    return " ".join(re.sub(r"(?<= )_(?=,| |$)", "$noreg", line).split())


def _table(key, text):
    """By pattern, since what llc writes for call sites is not valid YAML."""
    entries = re.split(r"\b(?:id|bb): +(\d+)", text)[1:]
    for number, rest in zip(entries[::2], entries[1::2], strict=True):
        if key == "jumpTable":
            yield " ".join([f"jump table {number}:", *re.findall(r"%bb\.\d+", rest)])
        else:
            offset, *arguments = re.findall(r"(?:offset|arg|reg): +'?([$\w]+)", rest)
            yield " ".join([f"call site {number}+{offset}:", *arguments])


def _code_of(line):
    if line.startswith(("liveins:", "DBG_")):
        return ""
    if line.startswith("successors:"):
        return f"successors: {' '.join(sorted(re.findall(r'bb[.][0-9a-z]+', line)))}"
    words = line.partition(" :: ")[0].removesuffix(" {").split(" ")
    line = " ".join(word for word in words if word not in _LIVENESS_FLAGS)
    return re.sub(r",? implicit(-def)? [^,]*", "", line)
