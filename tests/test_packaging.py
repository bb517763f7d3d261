"""What a stranger installs. The wheel is built from the sdist, so that both must be complete."""

import json
import subprocess
import sys
import tarfile
import zipfile

import pytest

from mirls import __version__
from tests.support.archives import build_archives
from tests.support.mir import ROOT

EXTENSION = ROOT / "editors" / "vscode"


def files_to_install():
    """All but what is compiled, and what it is compiled from."""
    paths = [
        *(ROOT / "mirls").iterdir(),
        *(p for f in ("ir", "passes", "server") for p in (ROOT / f).rglob("*")),
    ]
    return {
        f"mirls/{path.relative_to(ROOT).as_posix().removeprefix('mirls/')}"
        for path in paths
        if path.is_file()
        and path.suffix not in (".pyc", ".so")
        and "grammar" not in path.relative_to(ROOT).parts
    }


# One test, since each worker that had a part of it would build again.
def test_the_archives_are_whole_and_clean_and_work_outside_the_checkout(tmp_path):
    folder, site = build_archives(tmp_path), tmp_path / "site"
    (sdist,), (wheel,) = folder.glob("*.tar.gz"), folder.glob("*-abi3-*.whl")

    with tarfile.open(sdist) as archive:
        sources = {name.partition("/")[2] for name in archive.getnames()}
    assert {"LICENSE", "NOTICE", "ir/syntax/grammar/grammar.js", "ir/llvm/grammar/grammar.js"} <= sources
    unwanted = ("tests", "mirls/ir", "mirls/passes", "mirls/server")
    assert [name for name in sources if name.startswith(unwanted) or name.endswith(".so")] == []

    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
        contents = {name: archive.read(name) for name in archive.namelist()}
    about = f"mirls-{__version__}.dist-info/"
    assert {f"{about}licenses/LICENSE", f"{about}licenses/NOTICE"} <= contents.keys()
    installed = {name for name in contents if not name.startswith(about)}
    parsers = {f"mirls/ir/{folder}/_grammar.abi3.so" for folder in ("syntax", "llvm")}
    assert installed == files_to_install() | parsers
    if sys.platform == "linux":
        marks = b"build-via-sdist", f"{sys.base_prefix}/lib".encode(), bytes(tmp_path)
        assert [mark for mark in marks for name in parsers if mark in contents[name]] == []

    # The working directory comes first on the path, ahead of the editable install.
    script = "import sys, mirls.server.cli.main as m; print(m.__file__); sys.exit(m.main(sys.argv[1:]))"
    command = [sys.executable, "-c", script, "explain", ROOT / "examples/steer.mir"]
    out = subprocess.run(command, cwd=site, check=True, capture_output=True, text=True).stdout
    assert out.startswith(str(site)) and "Diamond kept" in out
    subprocess.run(
        [*command[:3], "check", ROOT / "examples/clamp.ll"], cwd=site, check=True, capture_output=True
    )


@pytest.mark.parametrize("name", ["package.json", "package-lock.json"])
def test_the_extension_has_the_servers_version(name):
    assert json.loads((EXTENSION / name).read_text())["version"] == __version__


def test_the_extension_has_the_same_licence():
    assert (EXTENSION / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
