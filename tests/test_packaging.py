import shutil
import subprocess
import sys
import zipfile

from tests.support.mir import ROOT


def test_the_wheel_works_outside_the_checkout(tmp_path):
    """Built from the sdist, so that both must be complete."""
    ignored = shutil.ignore_patterns(
        ".*", "node_modules", "*.so", "*.egg-info", "__pycache__", "build", "tests"
    )
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(command, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*-abi3-*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")

    # The working directory comes first on the path, ahead of the editable install.
    script = "import sys, mirls.server.cli.main as m; print(m.__file__); sys.exit(m.main(sys.argv[1:]))"
    command = [sys.executable, "-c", script, "explain", ROOT / "examples/steer.mir"]
    out = subprocess.run(command, cwd=tmp_path / "site", check=True, capture_output=True, text=True).stdout
    assert out.startswith(str(tmp_path / "site")) and "Diamond kept" in out
