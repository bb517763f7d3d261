"""llc-22 and `mirls opt`, both from MIR text and llc's arguments to MIR text."""

import re
import subprocess

from mirls.ir.text.document import Document
from mirls.server.configuration.config import RUN_PASS, llc_options, make_pass, parse_options, run_lines_of
from mirls.server.features.transform import transform
from mirls.server.workspace.snapshot import Snapshot

LLC = "llc-22"

# llc cannot name these passes, so it runs the stretch of its pipeline that holds them.
_UNREGISTERED = {
    "-run-pass=thumb2-it": ("-start-after=if-converter", "-stop-before=postmisched"),
    "-run-pass=if-converter,thumb2-it": ("-start-before=if-converter", "-stop-before=postmisched"),
}


class LlcError(Exception):
    """llc refused its input, or crashed. The message is what it printed."""

    @property
    def summary(self):
        found = re.search(
            r"Bad machine code.*|error: .*|LLVM ERROR.*|Running pass .* on function.*", str(self)
        )
        return found[0] if found else str(self)


def llc_bytes(text, arguments, language="mir", program=LLC):
    words = [word for argument in arguments for word in _UNREGISTERED.get(argument, [argument])]
    command = [program, f"-x={language}", *words, "-o", "-"]
    run = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    if run.returncode:
        raise LlcError(run.stderr.decode(errors="replace"))
    return run.stdout


def llc(text, arguments, language="mir", program=LLC):
    return llc_bytes(text, arguments, language, program).decode()


def snapshot_of(text, arguments):
    """Options that only llc has, such as -emit-call-site-info, are passed over."""
    known = {f"-{option.name}" for option in llc_options()}
    ours = [w for w in arguments if f"-{w.lstrip('-')}".partition("=")[0] in known or w.startswith("-O")]
    return Snapshot(Document.parse(text), parse_options(ours).options)


def mirls_opt(text, arguments):
    """In this process. Raises what the command would report."""
    snapshot = snapshot_of(text, arguments)
    passes = [make_pass(name) for name in snapshot.options[RUN_PASS] if name != "none"]
    return transform(snapshot, passes, "<input>")


def run_arguments(text):
    """The arguments of each `RUN:` line's llc command, less its input, output and redirections."""
    return [_options_only(run.arguments) for run in run_lines_of(Document.parse(text))]


def _options_only(words):
    kept, rest = [], iter(words)
    for word in rest:
        if word in ("-o", "-x", "<", ">", ">&"):
            next(rest, None)
        elif word.startswith("-") and not word.startswith(("-o=", "-o-", "-x=")):
            kept.append(word)
        elif kept and word not in ("%s", "2") and "=" not in kept[-1]:
            kept[-1] += f"={word}"
    return kept
