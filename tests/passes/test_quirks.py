"""Each of LLVM's accidents has a fixture, whose recorded result mirls gives only with that quirk."""

import pytest

from mirls.ir.text.printer import print_function
from mirls.passes.edit.quirks import LLVM, NAMES, QUIRKS
from mirls.passes.framework.manager import PassManager
from tests.support.llc import snapshot_of
from tests.support.record import FIXTURES, recording_of, results


def result_under(quirks, fixture):
    def compiler(text, arguments):
        (analysis,) = snapshot_of(text, arguments).functions()
        manager = PassManager(analysis.inputs.options.with_value(QUIRKS, quirks))
        context = manager.context(analysis.function.clone())
        manager.run(analysis.pipeline.passes, [context])
        return "".join(print_function(analysis.section, analysis.function, context.function, as_llc=True))

    return results(fixture, compiler)


@pytest.mark.parametrize("name", NAMES)
def test_llc_has_the_quirk(name):
    fixture = FIXTURES / "quirks" / f"{name}.mir"
    recorded = recording_of(fixture).read_text()
    assert result_under(LLVM, fixture) == recorded
    assert result_under(LLVM.without(name), fixture) != recorded
