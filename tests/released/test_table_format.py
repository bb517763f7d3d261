"""Tables that users have stored, in format 1, open in every later release."""

from pathlib import Path

from mirls.ir.target.backend import backend_for
from mirls.ir.target.tables import open_tables
from mirls.server.cli.main import main
from tests.support.mir import ROOT

FORMAT_1 = Path(__file__).with_name("format1")


def test_format_1_opens_whole():
    tables = open_tables(str(FORMAT_1))
    backend, built_in = backend_for("powerpc64le", tables), backend_for("powerpc64le")
    assert backend.tables is tables and tables.llvm_version == "22.1.8"
    assert all(map(backend.instr, backend.opcodes)) and len(backend.opcodes) > 2500
    assert backend.instr("ADD4").operands[0].reg_class == "gprc"
    assert (
        backend.registers.sub_regs("$x3") == ("$r3",) and "$r3" in backend.registers.classes["gprc"].members
    )
    assert "altivec" in backend.features["vsx"] and backend.cpus.keys() <= built_in.cpus.keys()
    assert sum(bool(model.itineraries or model.classes) for model in backend.sched_models) == 13
    assert backend.cpus["pwr9"].sched.resources


def test_format_1_gives_the_same_verdicts(capsys):
    files = list(map(str, (ROOT / "tests/passes/fixtures/powerpc").glob("*.mir")))
    assert main(["explain", *files]) == 0
    expected = capsys.readouterr().out
    assert main(["explain", f"-tables={FORMAT_1}", *files]) == 0 and capsys.readouterr().out == expected
