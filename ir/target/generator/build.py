"""Compiles a C++ program of ours against libLLVM."""

import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
COMPILER = "clang++-22"


def compile_program(
    source: Path, folder: Path, static_component: str = "", llvm_config: str = "llvm-config-22"
) -> Path:
    """Build `source` into `folder` and return the executable.

    The shared library hides each back end's own functions. A program that calls them names
    the component to link statically.
    """
    for tool in (llvm_config, COMPILER):
        if shutil.which(tool) is None:
            raise SystemExit(f"error: {tool} not found; install its LLVM's development package, and clang-22")
    query = [llvm_config, "--cxxflags", "--ldflags", "--libs"]
    if static_component:
        query += ["--link-static", static_component]
    flags = subprocess.check_output(query, text=True)
    if static_component:
        flags += " -Wl,--gc-sections"
    program = folder / source.stem
    # NDEBUG changes the layout of scheduling classes, and must match the release library.
    command = [COMPILER, "-DNDEBUG", f"-I{HERE}", str(source), "-o", str(program), *flags.split()]
    subprocess.run(command, check=True)
    return program
