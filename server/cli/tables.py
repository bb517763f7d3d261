"""`mirls tables`."""

import shlex
import sys
from pathlib import Path

from ...ir.target.generator.build import Llvm
from ...ir.target.generator.fork import update
from ...ir.target.tables import DATA, cache_folder
from ...passes.options import Arguments, string
from ..errors import InputError

LLVM_CONFIG = string("llvm-config", "PATH", "the llvm-config of your build or installation of LLVM")
FOLDER = string("o", "FOLDER", "where to write (default: the cache)")
OPTIONS = (LLVM_CONFIG, FOLDER)


def run(arguments: Arguments) -> int:
    config, output = arguments.options[LLVM_CONFIG], arguments.options[FOLDER]
    if not config:
        raise InputError("name your LLVM: --llvm-config PATH")
    llvm, folder = Llvm(config), Path(output) if output else cache_folder(config)
    if folder.resolve() == DATA.resolve():
        raise InputError(f"{output} holds the built-in tables")
    held = update(llvm, arguments.positional, folder, lambda news: print(news, file=sys.stderr, flush=True))
    print(f"LLVM {llvm.version}: {', '.join(held)}, in {folder}")
    print(f"Select them with {shlex.quote(f'-tables={output or config}')}, or the setting mirls.tables.")
    return 0
