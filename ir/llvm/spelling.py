"""Mistakes within one statement: text that the grammar refuses, and words that LLVM does not have.

A problem's line counts from the statement's first.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from ..problem import Flaw, Problem, unknown
from . import keywords
from .names import NAME, names_in
from .operations import IROperation
from .parser import parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN_WORD = "unknown-keyword"
_ATTRIBUTES = keywords.ATTRIBUTES | keywords.LINKAGE | keywords.CONVENTIONS
_OF_CALLS = _ATTRIBUTES | keywords.FAST_MATH | keywords.TAIL_MARKERS
_OPTIONS = keywords.ORDERINGS | {"align", "addrspace"}
_OPENERS = frozenset("define declare attributes target source_filename module".split())
_WORD = re.compile(r"[A-Za-z_]\w*")
_OPAQUE = re.compile(r'"[^"\n]*"|;.*')
_TOKEN = re.compile(r'[%@!#$]?(?:[-\w.$]+|"[^"\n]*")|\S')
_START = re.compile(rf"\s*(%{NAME}\s*=\s*)?(?:(?:must|no)?tail\s+)?([A-Za-z_]\w*(?![-\w.$:]))?")
_CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
_LONGEST_QUOTE = 40
_MOST_WORDS = 5


def _problem(row: int, start: int, end: int, flaw: Flaw) -> Problem:
    return Problem(row, start, end, flaw.code, flaw.message, flaw.severity, flaw.replacement)


def at_offset(text: str, start: int, end: int, flaw: Flaw) -> Problem:
    line_start = text.rfind("\n", 0, start) + 1
    stop = text.find("\n", start, end)
    end = end if stop < 0 else stop
    return _problem(text.count("\n", 0, start), start - line_start, end - line_start, flaw)


def _blanked(text: str) -> str:
    """The text with blanks in place of its comments and of its strings' contents."""
    return _OPAQUE.sub(lambda m: " " * len(m[0]) if m[0][0] == ";" else f'"{" " * (len(m[0]) - 2)}"', text)


@lru_cache(1)
def _name_spans(text: str) -> dict[str, list[tuple[int, int, int]]]:
    spans: dict[str, list[tuple[int, int, int]]] = {}
    for row, line in enumerate(text.split("\n")):
        for name in names_in(line.partition("; preds")[0]):
            spans.setdefault(name.sigil + name.name, []).append((row, name.start, name.end))
    return spans


def placed(flaw: Flaw, text: str) -> Problem:
    """The flaw as a problem at its token in the statement, or else on the code of the first line."""
    if spans := _name_spans(text).get(flaw.token):
        return _problem(*spans[min(flaw.nth, len(spans) - 1)], flaw)
    code = _blanked(text)
    if span := flaw.find(code):
        return at_offset(text, *span, flaw)
    line = code.partition("\n")[0]
    return Problem(0, len(line) - len(line.lstrip()), len(line.rstrip()), *flaw[1:4])


def _unknown(written: Iterable[str], what: str, known: Collection[str]) -> Iterator[Flaw]:
    words = (_WORD.match(text) for text in written if text not in known)
    # `cc10` is a calling convention by its number.
    odd = (word[0] for word in words if word and word[0] not in known and not re.fullmatch(r"cc\d+", word[0]))
    return (unknown(word, UNKNOWN_WORD, what, known) for word in islice(odd, _MOST_WORDS))


def misspelled_in(operation: IROperation, text: str) -> tuple[Problem, ...]:
    opcode, flaws = operation.opcode, list[Flaw]()
    if operation.called:
        of_arguments = (word for operand in operation.operands for word in operand.attributes)
        flaws += _unknown((*operation.flags, *of_arguments, *operation.options), "attribute", _OF_CALLS)
    elif operation.flags or operation.options:
        flaws += _unknown(operation.flags, f"flag of {opcode}", keywords.FLAGS.get(opcode, ()))
        flaws += _unknown(operation.options, "ordering", _OPTIONS)
    if opcode in keywords.PREDICATES:
        what = "operation" if opcode == "atomicrmw" else "predicate"
        if not operation.predicate:
            flaws.append(Flaw(opcode, "syntax", f"{opcode} lacks its {what}: {keywords.FORMS[opcode]}"))
        flaws += _unknown([operation.predicate], f"{what} of {opcode}", keywords.PREDICATES[opcode])
    return tuple(placed(flaw, text) for flaw in flaws)


def _in_metadata(definition: Node) -> Iterator[Flaw]:
    """The flaws of a metadata definition.

    Which fields a node may have, and DWARF's names, are left to opt.
    """
    name, node = definition.named_children[0], definition.named_children[-1]
    parts = [part for part in node.named_children if not part.is_extra]
    if not text_of(name)[1].isdecimal():
        if any(part.type != "metadata" or text_of(part)[1] in '"{' for part in parts):
            yield Flaw("", "syntax", "named metadata lists only nodes, such as !0")
    elif parts and parts[0].type == "kind":
        kind = text_of(parts[0])[1:]
        yield from _unknown([kind], "kind of metadata", keywords.NODES)
        for field in parts[1:] if kind in keywords.NODES else ():
            key = [text_of(part)[:-1] for part in field.named_children[:1] if part.type == "key"]
            if not key and kind not in ("DIExpression", "DIArgList"):
                yield Flaw(text_of(field), "syntax", f"each field of a {kind} starts with its name and ':'")
            yield from _unknown(key, "field", keywords.FIELDS)
            values = (word for part in field.named_children if part.type == "flags" for word in part.children)
            words = (
                word for word in map(text_of, values) if not word.startswith(keywords.FIELD_VALUE_PREFIXES)
            )
            yield from _unknown((word for word in words if word[1:3] != "0x"), "value", keywords.FIELD_VALUES)


def misspelled(statement: Node, text: str) -> tuple[Problem, ...]:
    """The unknown words in a statement that is not an instruction."""
    if statement.type == "debug_record":
        word = text_of(statement.children[0])
        flaws = [unknown(word, UNKNOWN_WORD, "debug record", keywords.DEBUG_RECORDS)] * (
            word not in keywords.DEBUG_RECORDS
        )
    elif statement.type == "metadata_definition":
        flaws = list(islice(_in_metadata(statement), _MOST_WORDS))
    else:
        nodes = statement.named_children
        parameters = [p for node in nodes if node.type == "parameters" for p in node.named_children]
        nodes = [*nodes, *(part for parameter in parameters for part in parameter.named_children)]
        flaws = list(_unknown((text_of(n) for n in nodes if n.type == "attribute"), "attribute", _ATTRIBUTES))
    return tuple(placed(flaw, text) for flaw in flaws)


def _unbalanced(code: str) -> tuple[int, str] | None:
    if code.count('"') % 2:
        return code.rindex('"'), "unterminated string"
    opened: list[int] = []
    for match in re.finditer(r"[][(){}<>]", code):
        if match[0] in _CLOSERS:
            opened.append(match.start())
        elif not opened or all(_CLOSERS[code[at]] != match[0] for at in opened[-4:]):
            return match.start(), f"unmatched '{match[0]}'"
        elif _CLOSERS[code[opened[-1]]] != match[0]:
            break
        else:
            opened.pop()
    # The `{` that ends a function's header is closed by another statement.
    opened = [at for at in opened if code[at] != "{" or not code.lstrip().startswith("define")]
    return (opened[-1], f"unclosed '{code[opened[-1]]}'") if opened else None


def syntax_error(text: str, root: Node) -> Problem:
    """The problem to report for text that does not parse.

    tree-sitter's recovery shows only roughly where the mistake is, so the message gives the right form.
    """
    code = _blanked(text)
    start = _START.match(code)
    assert start
    word = start[2] or ""
    if word and word not in keywords.OPCODES | _OPENERS | {"type"}:
        known = keywords.OPCODES if start[1] else keywords.OPCODES | _OPENERS
        flaw = unknown(word, "syntax", "instruction" if start[1] or code[0].isspace() else "keyword", known)
        if not (start[1] or flaw.replacement or code[start.end() :].strip()):
            flaw = flaw._replace(message=f"{flaw.message}; a label ends with ':'")
        return at_offset(text, *start.span(2), flaw)
    head, _, rest = code.partition("\n")
    if word == "invoke" and rest and not parse(f"{head} to label %a unwind label %b").has_error:
        offset = len(code) - len(rest.lstrip())
        return at_offset(
            text, offset, len(code), Flaw("", "syntax", "expected: to label %NORMAL unwind label %PAD")
        )
    if word == "switch" and not parse(f"{head} ]").has_error:
        for row, line in enumerate(rest.split("\n"), 1):
            if "]" not in line and parse(f"{head} {line} ]").has_error:
                return placed(Flaw("", "syntax", "expected: TYPE CASE, label %BLOCK"), line)._replace(
                    line=row
                )
    if unbalanced := _unbalanced(code):
        return at_offset(text, unbalanced[0], unbalanced[0] + 1, Flaw("", "syntax", unbalanced[1]))
    node = root
    while not (node.is_error or node.is_missing):
        if (child := next((child for child in node.children if child.has_error), None)) is None:
            break
        node = child
    offset = len(text.encode(errors="surrogatepass")[: node.start_byte].decode(errors="surrogatepass"))
    token, last = _TOKEN.search(code, offset), len(code.rstrip())
    form = f"; the form is: {keywords.FORMS[word]}" if word in keywords.FORMS else ""
    if node.is_missing and not node.is_named and not node.type.isalnum():
        span, message = (max(offset - 1, 0), offset), f"expected '{node.type}'"
    elif node.is_missing or not token or token.start() <= start.end():
        first = max(len(code) - len(code.lstrip()), code.rfind("\n", 0, offset) + 1)
        span, message = (first, last), f"malformed {word if form or word in _OPENERS else 'statement'}"
    else:
        span, message = token.span(), f"unexpected '{text[slice(*token.span())][:_LONGEST_QUOTE]}'"
    return at_offset(text, *span, Flaw("", "syntax", message + form))
