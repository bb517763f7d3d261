"""`make agreement`: scores mirls against llc-22, function by function.

Each source is compiled, and llc's real pipeline stopped on either side of the pass. A .mir file is compared
under each of its RUN lines that names a pass of mirls's.
"""

import argparse
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import groupby
from pathlib import Path

from mirls.passes.framework.registry import PASSES
from mirls.server.errors import USER_ERRORS
from tests.agreement import corpus
from tests.agreement.score import SHARES, Score, score
from tests.support.llc import LlcError, llc, mirls_opt, run_arguments


def _scored(title, before, expected, arguments):
    try:
        actual = mirls_opt(before, arguments)
    except USER_ERRORS as error:
        return score(title, before, expected, "") + Score(differences=[f"{title}: {error}"])
    return score(title, before, expected, actual)


def score_compiled(source, configuration):
    before, after = corpus.around_pass(source, configuration)
    arguments = [f"-run-pass={configuration.pass_name}", *configuration.llc.split()]
    return _scored(str(before), before.read_text(), after.read_text(), arguments)


def score_test(path):
    text, total = path.read_text(), Score()
    for run in run_arguments(text):
        if any(f"-run-pass={name}" in run for name in PASSES.names()):
            arguments = [word for word in run if not word.endswith("-simplify-mir")]
            before = llc(text, [word for word in arguments if "-run-pass" not in word] + ["-run-pass=none"])
            title = f"{path} {' '.join(arguments)}"
            total += score(title, before, llc(text, arguments), mirls_opt(text, arguments))
    return total


def _parser():
    parser = argparse.ArgumentParser(prog="python -m tests.measure.agreement", description=__doc__)
    parser.add_argument(
        "files", nargs="*", type=Path, help="C, C++ or .mir files (default: corpus.toml's sources)"
    )
    parser.add_argument("--only", action="append", metavar="NAME", help="a group or configuration")
    parser.add_argument("--source", action="append", metavar="NAME", help="one of corpus.toml's sources")
    parser.add_argument("--clang", metavar="FLAGS", help="compile with these, not as in corpus.toml")
    parser.add_argument("--llc", metavar="FLAGS", default="", help="with --clang: llc's flags")
    parser.add_argument("--pass", dest="pass_name", default="if-converter", help="with --clang: the pass")
    parser.add_argument("--differences", type=Path, metavar="FILE", help="write them here, smallest first")
    for share in SHARES:
        parser.add_argument(f"--{share}", type=float, default=0, metavar="PERCENT", help="fail below this")
    return parser


def _chosen(parser, items, wanted, names_of):
    known = {name for item in items for name in names_of(item)}
    if unknown := set(wanted or ()) - known:
        parser.error(f"unknown: {', '.join(sorted(unknown))}; choose from {', '.join(sorted(known))}")
    return [item for item in items if not wanted or set(wanted) & set(names_of(item))]


def _jobs(parser, args):
    """Each is a row's label, a function and its arguments."""
    sources, configurations = corpus.load()
    sources = _chosen(parser, sources, args.source, lambda source: [source.name])
    configurations = _chosen(parser, configurations, args.only, lambda c: [c.name, c.group])
    if args.clang:
        configurations = [
            corpus.Configuration("custom", args.clang, llc=args.llc, pass_name=args.pass_name, language="")
        ]
    if args.files:
        sources = [
            corpus.Source(path.stem, str(path.resolve())) for path in args.files if path.suffix != ".mir"
        ]
    tests = [(path.name, score_test, path) for path in args.files if path.suffix == ".mir"]
    return tests + [
        (c.name, score_compiled, source, c) for c in configurations for source in sources if c.suits(source)
    ]


def main(words=None):
    parser = _parser()
    args = parser.parse_args(words)
    total = Score()
    with ProcessPoolExecutor() as pool:
        running = [(label, pool.submit(*call)) for label, *call in _jobs(parser, args)]
        try:
            for label, row in groupby(running, lambda job: job[0]):
                subtotal = sum((future.result() for _, future in row), Score())
                print(f"{label:20} {subtotal}", flush=True)
                total += subtotal
        except (OSError, subprocess.CalledProcessError, LlcError, *USER_ERRORS) as error:
            pool.shutdown(cancel_futures=True)
            print(f"error: {label}: {error}", file=sys.stderr)
            return 2
    print(f"{'total':20} {total}")
    if args.differences:
        args.differences.write_text("".join(f"{text}\n\n" for text in sorted(total.differences, key=len)))
    return int(any(total.percent(share) < getattr(args, share) for share in SHARES))


if __name__ == "__main__":
    sys.exit(main())
