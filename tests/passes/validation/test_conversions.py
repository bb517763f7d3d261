"""The validator on what the passes make: of each target's fixtures, and of random graphs, which also run."""

import re
from collections import Counter
from random import Random

import pytest

from mirls.ir.text.printer import print_function
from mirls.passes import validation
from mirls.passes.validation import validate
from mirls.server.explain.validation import validate_files
from tests.execution import arm, emulator
from tests.execution.graph_proof import Batch
from tests.support import faults
from tests.support.llc import mirls_opt, run_arguments, snapshot_of
from tests.support.record import FIXTURES
from tests.support.tools import require


def conversions(target):
    """Each function that a fixture's first RUN line changes. Other tests hold the results to llc's."""
    for path in sorted((FIXTURES / target).glob("*.mir")):
        text = path.read_text()
        arguments = run_arguments(text)[0]
        before, after = snapshot_of(text, arguments), snapshot_of(mirls_opt(text, arguments), arguments)
        for old, new in zip(before.functions(), after.functions(), strict=True):
            if old.section.lines != new.section.lines:
                yield f"{path.stem}:{old.function.name}", old.function, new.function


@pytest.mark.parametrize("target", ["aarch64", "arm", "hexagon", "powerpc", "riscv", "systemz", "x86"])
def test_conversions_are_equivalent_and_faults_are_found(target):
    doubted, seeded = {}, Counter()
    for name, before, after in conversions(target):
        if (found := validate(before, after)).status != "equivalent":
            doubted[name] = found.status, found.message
        elif fault := faults.seed(before, after, Random(name), ("reversed",)):
            found = validate(before, fault[2])
            seeded["suspected" if "Suspected" in found.message else found.status] += 1
    # An indirect branch with neither a table nor a block whose address is taken cannot be followed.
    # And finalize-isel expands more than selects.
    excused = re.compile("it is not known how|rests on PseudoFROUND")
    assert {name: found for name, found in doubted.items() if not excused.search(found[1])} == {}
    assert seeded["differs"] + seeded["suspected"] > 0.7 * seeded.total() and seeded["differs"], seeded


@pytest.mark.parametrize("number", [0, 1], ids=["thumb", "arm"])
def test_what_runs_differently_is_never_equivalent(number, monkeypatch):
    for tool in emulator.TOOLS:
        require(tool)
    batch, statuses, harmless = Batch.numbered(number), Counter(), []
    originals = {function.name: function for function in batch.functions}
    for function in batch.transformed():
        before, after = (
            snapshot_of(arm.module([f]), batch.variant.arguments)
            for f in (originals[function.name], function)
        )
        ((_, found, *_),), (old,), (new,) = (
            validate_files(before, after),
            before.functions(),
            after.functions(),
        )
        statuses[found.status] += 1
        if fault := faults.seed(old.function, new.function, Random(number), ("reversed", "unpredicated")):
            # Only a proof matters here, and looking for a witness through these loops is slow.
            with monkeypatch.context() as patch:
                patch.setattr(validation, "_MOST_PATHS", 0)
                is_proven = validate(old.function, fault[2]).status == "equivalent"
            if is_proven:
                text = "".join(print_function(new.section, new.function, fault[2]))
                harmless.append(function._replace(document=text))
    assert statuses["differs"] == 0 and statuses["equivalent"] > 0.95 * statuses.total()
    assert [line for line in batch.miscompiled(harmless, "a fault") if "computes" in line] == []
    assert batch.report.counts["compute the same after a fault"] > 0
