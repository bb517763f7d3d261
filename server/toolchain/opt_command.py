"""What a `.ll` file's `RUN:` line may tell opt: a target, SimplifyCFG's limits and known passes.

A file never runs anything, and some passes read or write files or start a viewer. So only the passes
that are listed here are taken from a file. Any other can be named by the user.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...ir.text.run_lines import run_lines

_PASSES = frozenset(
    """module cgscc function loop loop-mssa devirt repeat require invalidate verify default lto thinlto
    lto-pre-link thinlto-pre-link no-op-function no-op-module adce aggressive-instcombine
    alignment-from-assumptions always-inline argpromotion atomic-expand attributor attributor-cgscc bdce
    break-crit-edges called-value-propagation callsite-splitting chr codegenprepare consthoist constmerge
    constraint-elimination correlated-propagation dce deadargelim dfa-jump-threading div-rem-pairs dse
    early-cse elim-avail-extern expand-memcmp expand-reductions fix-irreducible flatten-cfg float2int
    function-attrs globaldce globalopt guard-widening gvn gvn-hoist gvn-sink indvars infer-address-spaces
    infer-alignment inferattrs inline instcombine instnamer instsimplify ipsccp irce jump-table-to-switch
    jump-threading lcssa libcalls-shrinkwrap licm lnicm load-store-vectorizer loop-bound-split loop-deletion
    loop-distribute loop-flatten loop-fusion loop-idiom loop-instsimplify loop-interchange loop-load-elim
    loop-predication loop-reduce loop-rotate loop-simplify loop-simplifycfg loop-sink loop-unroll
    loop-unroll-and-jam loop-unroll-full loop-vectorize loop-versioning loop-versioning-licm
    lower-constant-intrinsics lower-expect lower-invoke lower-switch mem2reg memcpyopt mergefunc mergeicmps
    mergereturn mldst-motion nary-reassociate newgvn partially-inline-libcalls reassociate reg2mem
    rpo-function-attrs scalarize-masked-mem-intrin scalarizer sccp select-optimize
    separate-const-offset-from-gep simple-loop-unswitch simplifycfg sink slp-vectorizer slsr
    speculative-execution sroa strip strip-dead-prototypes structurizecfg tailcallelim unify-loop-exits
    vector-combine""".split()
)
# simplifycfg<bonus-inst-threshold=1;no-keep-loops>
_ELEMENT = re.compile(r"([\w-]+)(?:<[\w;=-]*>)?")
_TARGET = re.compile(r"-(?:mtriple|mcpu|mattr)=[\w.+,-]+", re.ASCII)
_LIMIT = re.compile(
    r"-(?:(?:two-entry-)?phi-node-folding-threshold|predictable-branch-threshold|bonus-inst-threshold"
    r"|max-speculation-depth|speculate-one-expensive-inst|speculate-unpredictables|keep-loops"
    r"|(?:hoist|sink)-common-insts|hoist-loads-stores-with-cond-faulting|forward-switch-cond"
    r"|switch-(?:to-lookup|range-to-icmp)|simplifycfg-[a-z-]+|force-vector-(?:width|interleave))"
    r"(?:=(?:\d{1,9}|true|false))?"
)
_WITH_VALUE = ("-passes", "-p", "-mtriple", "-mcpu", "-mattr", "-o")
_LEVEL = re.compile(r"-O[0-3sz]")
_WITHOUT_BEARING = re.compile(r"[^-].*|-S|-|-o=.*|-disable-output|-verify-each")


class OptCommand(NamedTuple):
    passes: str = ""
    """Empty where the file names none, or one that is not known to be harmless."""
    options: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    """The words that were left out, and may have borne on the result."""

    @property
    def target_options(self) -> tuple[str, ...]:
        """Those that llc takes too."""
        return tuple(filter(_TARGET.fullmatch, self.options))


def is_harmless(pipeline: str) -> bool:
    elements = (_ELEMENT.fullmatch(part) for part in re.split(r"[(),]", pipeline) if part)
    return all(element and element[1] in _PASSES for element in elements)


def _joined(words: Iterable[str]) -> Iterator[str]:
    """As `-name=value`."""
    rest = (word[word.startswith("--") :] for word in words)
    for word in rest:
        yield f"{word}={next(rest, '')}" if word in _WITH_VALUE else word


def bearing_options(words: Iterable[str]) -> list[str]:
    """Those of a build's options for LLVM that name the target or bear on SimplifyCFG."""
    return [word for word in _joined(words) if _TARGET.fullmatch(word) or _LIMIT.fullmatch(word)]


def _vetted(arguments: Sequence[str]) -> OptCommand:
    passes, options, dropped = "", [], []
    for word in _joined(arguments):
        name, _, value = word.partition("=")
        if name in ("-passes", "-p") and is_harmless(value):
            passes = value
        elif _LEVEL.fullmatch(word):
            passes = f"default<{word[1:]}>"
        elif _TARGET.fullmatch(word) or _LIMIT.fullmatch(word):
            options.append(word)
        elif not _WITHOUT_BEARING.fullmatch(word):
            dropped.append(word)
    return OptCommand(passes, tuple(options), tuple(dropped))


def opt_command(text: str) -> OptCommand:
    """From the first `RUN:` line on which opt is to succeed. An llc line gives just the target."""
    lines = [(row, line) for row, line in enumerate(text.split("\n")) if line.lstrip().startswith(";")]
    for program in ("opt", "llc"):
        for run in run_lines(lines, program):
            if not run.fails:
                command = _vetted(run.arguments)
                return command if program == "opt" else OptCommand(options=command.target_options)
    return OptCommand()
