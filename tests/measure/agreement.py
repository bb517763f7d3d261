"""`make agreement`: scores mirls against llc-22, function by function.

Each source is compiled, and llc's real pipeline stopped on either side of the pass. A .mir file is compared
under each of its RUN lines that names a pass of mirls's.

The sets of sources are reported apart: `fixed` is corpus.toml's [sources], `fresh` is csmith programs from a
seed that is drawn for the run, and `held-out` is libraries that no pass was fitted to.
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path

from mirls.passes.framework.registry import PASSES
from mirls.server.errors import USER_ERRORS
from tests.agreement import corpus
from tests.agreement.score import SHARES, Score, score
from tests.support.llc import LlcError, llc, mirls_opt, run_arguments

SETS = ("fixed", "fresh", "held-out")


def _scored(title, before, expected, arguments, prefix):
    try:
        actual = mirls_opt(before, arguments)
    except Exception as error:
        # A crash on unseen code is a result like any other.
        print(f"{title}: mirls failed: {error!r}", file=sys.stderr)
        return score(title, before, expected, "", prefix) + Score(differences=[f"{title}: {error!r}"])
    return score(title, before, expected, actual, prefix)


def score_compiled(source, configuration, cache=None):
    before, after = corpus.around_pass(source, configuration, cache)
    arguments = [f"-run-pass={configuration.pass_name}", *configuration.llc.split()]
    # The functions from csmith's headers are the same in every program, so they are not fresh.
    prefix = "func_" if source.exported else ""
    return _scored(str(before), before.read_text(), after.read_text(), arguments, prefix)


def score_unseen(source, configuration, cache=None):
    """Nobody has checked that LLVM itself survives this source."""
    try:
        return score_compiled(source, configuration, cache)
    except LlcError as error:
        print(
            f"{configuration.name}: left out {source.name}, on which llc fails: {error.summary}",
            file=sys.stderr,
        )
        return Score()


def score_test(path):
    text, total = path.read_text(), Score()
    for run in run_arguments(text):
        if any(f"-run-pass={name}" in run for name in PASSES.names()):
            arguments = [word for word in run if not word.endswith("-simplify-mir")]
            before = llc(text, [word for word in arguments if "-run-pass" not in word] + ["-run-pass=none"])
            title = f"{path} {' '.join(arguments)}"
            total += score(title, before, llc(text, arguments), mirls_opt(text, arguments))
    return total


def _count(text):
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise argparse.ArgumentTypeError(f"'{text}' is no number from 1 to {2**31 - 1}")
    return int(text)


def _parser():
    parser = argparse.ArgumentParser(prog="python -m tests.measure.agreement", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="C, C++ or .mir files (default: corpus.toml's sources)"
    )
    parser.add_argument(
        "--set",
        action="append",
        choices=(*SETS, "all"),
        help="default: fixed and fresh, or the named sources",
    )
    parser.add_argument("--seed", type=_count, help="of the first fresh program, to repeat a run")
    parser.add_argument("--programs", type=_count, default=3, metavar="N", help="how many are fresh")
    parser.add_argument("--by-group", action="store_true", help="a row for each group of configurations")
    parser.add_argument("--only", action="append", metavar="NAME", help="a group or configuration")
    parser.add_argument("--source", action="append", metavar="NAME", help="one of corpus.toml's sources")
    parser.add_argument("--clang", metavar="FLAGS", help="compile with these, not as in corpus.toml")
    parser.add_argument("--llc", metavar="FLAGS", default="", help="with --clang: llc's flags")
    parser.add_argument("--pass", dest="pass_name", default="if-converter", help="with --clang: the pass")
    parser.add_argument("--differences", type=Path, metavar="FILE", help="write them here, smallest first")
    for share in SHARES:
        parser.add_argument(
            f"--{share}", type=float, default=0, metavar="PERCENT", help="fail if a set is below"
        )
    return parser


def _chosen(parser, items, wanted, names_of):
    known = {name for item in items for name in names_of(item)}
    if unknown := set(wanted or ()) - known:
        parser.error(f"unknown: {', '.join(sorted(unknown))}; choose from {', '.join(sorted(known))}")
    return [item for item in items if not wanted or set(wanted) & set(names_of(item))]


def _sources(parser, args):
    """By set."""
    fixed, held_out = corpus.load()[0], corpus.held_out()
    named = _chosen(parser, fixed + held_out, args.source, lambda source: [source.name])
    fixed, held_out = ([source for source in sources if source in named] for sources in (fixed, held_out))
    if args.files:
        fixed = [
            corpus.Source(path.stem, str(path.resolve())) for path in args.files if path.suffix != ".mir"
        ]
    fresh = corpus.random_programs(args.seed or corpus.fresh_seed(), args.programs)
    implied = {"fixed": True, "fresh": args.seed or not (args.files or args.source), "held-out": args.source}
    wanted = args.set or [name for name in SETS if implied[name]]
    sets = zip(SETS, (fixed, fresh, held_out), strict=True)
    return {name: sources for name, sources in sets if name in wanted or "all" in wanted}


def _sections(parser, args, scratch):
    """The jobs under each heading. A job is a row's label, a function and its arguments."""
    configurations = _chosen(parser, corpus.load()[1], args.only, lambda c: [c.name, c.group])
    if args.clang:
        configurations = [
            corpus.Configuration("custom", args.clang, llc=args.llc, pass_name=args.pass_name, language="")
        ]
    for name, sources in _sources(parser, args).items():
        if missing := [str(s.path) for s in sources if s.file and not s.path.exists()]:
            parser.error(f"not found: {', '.join(missing)}")
        scorer = score_compiled if name == "fixed" else score_unseen
        # A drawn seed does not come again, so its files would only fill the cache.
        cache = scratch if name == "fresh" and not args.seed else None
        jobs = [
            (path.name, score_test, path) for path in args.files if path.suffix == ".mir" and name == "fixed"
        ]
        jobs += [
            ((args.by_group and c.group) or c.name, scorer, source, c, cache)
            for c in configurations
            for source in sources
            if c.suits(source)
        ]
        if name == "fresh":
            about = f"--seed {sources[0].seed} --programs {len(sources)}"
        else:
            about = ", ".join(
                map(str, (name == "fixed" and args.files) or (source.name for source in sources))
            )
        if jobs:
            yield f"{name}: {about}", jobs


class _Failure(Exception):
    pass


def _report(heading, running):
    print(heading, flush=True)
    total = Score()
    for label, row in groupby(running, lambda job: job[0]):
        try:
            subtotal = sum((future.result() for _, future in row), Score())
        except (OSError, subprocess.CalledProcessError, LlcError, *USER_ERRORS) as error:
            raise _Failure(f"{label}: {error}") from None
        print(f"  {label:24} {subtotal}", flush=True)
        total += subtotal
    print(f"  {'total':24} {total}", flush=True)
    return total


def main(words=None):
    parser = _parser()
    args = parser.parse_args(words)
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor() as pool:
        if not (sections := list(_sections(parser, args, Path(scratch)))):
            parser.error("none of the chosen sources suits a chosen configuration")
        running = {
            heading: [(label, pool.submit(*call)) for label, *call in jobs] for heading, jobs in sections
        }
        try:
            totals = [_report(heading, jobs) for heading, jobs in running.items()]
        except _Failure as error:
            print(f"error: {error}", file=sys.stderr)
            return 2
        finally:
            pool.shutdown(cancel_futures=True)
    if args.differences:
        differences = sorted(sum(totals, Score()).differences, key=len)
        args.differences.write_text("".join(f"{text}\n\n" for text in differences))
    return int(any(total.percent(share) < getattr(args, share) for total in totals for share in SHARES))


if __name__ == "__main__":
    sys.exit(main())
