"""Compiles a C++ program of ours against libLLVM."""

import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
LLVM_CONFIG = "llvm-config-22"
COMPILER = "clang++-22"


def compile_program(source: Path, folder: Path) -> Path:
    """Build `source` into `folder` and return the executable."""
    for tool in (LLVM_CONFIG, COMPILER):
        if shutil.which(tool) is None:
            raise SystemExit(f"error: {tool} not found; install llvm-22-dev and clang-22")
    flags = subprocess.check_output([LLVM_CONFIG, "--cxxflags", "--ldflags", "--libs"], text=True)
    program = folder / source.stem
    # NDEBUG changes the layout of scheduling classes, and must match the release library.
    command = [COMPILER, "-DNDEBUG", f"-I{HERE}", str(source), "-o", str(program), *flags.split()]
    subprocess.run(command, check=True)
    return program
