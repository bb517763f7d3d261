"""The sdist and the wheel, as `make archives` builds them."""

import shutil
import subprocess
import sysconfig

from tests.support.mir import ROOT
from tests.support.tools import require


def build_archives(folder):
    """From a copy, since a build writes beside its source. Returns the folder that holds them."""
    ignored = shutil.ignore_patterns(".*", "node_modules", "*.egg-info", "__pycache__", "build", "dist")
    source = shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=ignored)
    settings = ["INSTALLED=", f"BIN={sysconfig.get_path('scripts')}"]
    done = subprocess.run(
        [require("make"), "archives", *settings], cwd=source, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return source / "dist"
