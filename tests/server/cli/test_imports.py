"""A command loads only the targets and passes that its file needs."""

import subprocess
import sys

from mirls.passes.framework.registry import PASSES, built_in_option
from mirls.passes.hooks.table import TARGETS
from tests.support.mir import ROOT


def modules_after(*words):
    script = "import sys; from mirls.server.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True, check=True)
    return set(run.stdout.splitlines()[-1].split())


def test_every_built_in_option_is_found_by_its_name():
    declared = [o for table in (PASSES, TARGETS) for name in table.built_in for o in table.own(name).options]
    assert declared and [built_in_option(option.name) for option in declared] == declared


def test_the_version_needs_neither_the_reader_nor_the_passes():
    assert not [name for name in modules_after("--version") if name.startswith(("mirls.ir", "mirls.passes"))]


def test_an_arm_file_loads_no_other_target(tmp_path):
    file = tmp_path / "f.mir"
    file.write_text(
        "# RUN: llc -ifcvt-limit=9 -simplify-mir %s\n" + (ROOT / "examples/steer.mir").read_text()
    )
    loaded = modules_after("explain", "--json", str(file))
    targets = {name.split(".")[3] for name in loaded if name.startswith("mirls.passes.targets.")}
    assert targets & set(map(str.lower, TARGETS.built_in)) == {"arm"}


def test_opt_loads_neither_the_verifier_nor_the_wording():
    loaded = modules_after("opt", "-run-pass=if-converter", str(ROOT / "examples/steer.mir"))
    assert "mirls.passes.transforms.ifcvt" in loaded
    assert not loaded & {"mirls.ir.verifier", "mirls.server.explain", "mirls.passes.validation", "z3"}


def test_the_server_starts_without_what_only_its_workers_run():
    script = "import sys, mirls.server.lsp.server; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    theirs = ["passes.transforms", "passes.targets", "passes.validation", "server.toolchain.drivers"]
    assert "pygls" in loaded and not loaded & {f"mirls.{name}" for name in [*theirs, "server.features.hover"]}
