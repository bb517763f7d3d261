"""Installing a plug-in into a folder, and running mirls with it."""

import os
import subprocess

from tests.support.mir import MIRLS


def install(folder, entry_points):
    (metadata := folder / "my_package-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: my-package\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(entry_points)


def mirls_with(folder, text, *words):
    environment = {**os.environ, "PYTHONPATH": str(folder)}
    return subprocess.run(
        [*MIRLS, *words], input=text, env=environment, capture_output=True, text=True, check=False
    )
