"""Code must compute the same after `predicate-regions`, and after the editor's action on one region."""

from itertools import zip_longest

from mirls.ir.text.printer import print_function
from mirls.ir.verifier.cfg import stranded_edges
from mirls.server.explain.explanation import explanations
from mirls.server.explain.regions import flattening
from tests.support.llc import mirls_opt, snapshot_of

from . import arm, graph_proof, qemu_proof, select_proof

PASS = "predicate-regions"
ON_SSA = ("early-ifcvt", "aarch64-ccmp", "hexagon-early-if")


def _flattened(batch, function):
    """What each of the actions on regions writes."""
    snapshot = snapshot_of(arm.module([function]), batch.variant.arguments)
    (analysis,) = snapshot.functions()
    found = {each.title: each.result for each in map(flattening, explanations(snapshot, analysis)) if each}
    for result in filter(None, found.values()):
        if not any(stranded_edges(result)):
            yield function._replace(
                document="".join(print_function(analysis.section, analysis.function, result))
            )


def _prove_on(batch):
    originals = {function.name: function.document.count("bb.") for function in batch.functions}
    changed = [f for f in batch.transformed(PASS) if f.document.count("bb.") < originals[f.name]]
    batch.report.failures += batch.miscompiled(changed, PASS)
    for edits in zip_longest(*(_flattened(batch, function) for function in batch.functions)):
        batch.report.failures += batch.miscompiled(filter(None, edits), "the action on a region")
    return batch.report


def prove_on_arm(number):
    return _prove_on(graph_proof.Batch.numbered(number))


def prove_under_qemu(number):
    return _prove_on(qemu_proof.Batch.numbered(number))


def prove_with_selects(number):
    """The variant's pass must be in `ON_SSA`."""
    batch = select_proof.Batch(number)
    converted = mirls_opt(batch.before, [*batch.flags, f"-run-pass={PASS}"])
    report = batch.behaviour(batch.hashes(batch.before), converted, PASS)
    report.counts["blocks that it removed"] = batch.before.count("\n  bb.") - converted.count("\n  bb.")
    return report
