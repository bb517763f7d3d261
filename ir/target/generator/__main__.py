"""`python -m mirls.ir.target.generator [--check]`: rewrite the built-in tables, or compare them."""

import argparse
import lzma
import sys
import tempfile
from pathlib import Path

from ..tables import DATA, SUFFIX, Tables, TargetError
from .build import BuildError, Llvm
from .describe import Describer, backends_in
from .fork import install
from .older import older_table


def _refuse(gap: str) -> None:
    raise BuildError(f"the built-in tables have to be whole, but {gap}")


def _describe_one(triple: str, llvm: Llvm, folder: Path, output: Path) -> None:
    describer = Describer(llvm, folder, lambda gap: print(f"warning: {gap}", file=sys.stderr))
    arch = triple.partition("-")[0]
    index = describer.index([arch])
    if arch not in index["arches"]:
        raise BuildError(f"{llvm.config} has no back end for '{triple}'")
    describer.backend(index["arches"][arch][1], index, triple)
    describer.write("index", index)
    install(folder, output)


def _describe_all(folder: Path, check: bool) -> int:
    describer = Describer(Llvm(), folder, _refuse)
    describer.write("index", index := describer.index())
    for name in backends_in(index):
        describer.backend(name, index)
    describer.write("older", older_table(Tables(folder)))
    # Contents are compared, as another liblzma may compress them differently.
    old, new = (
        {f.name: lzma.decompress(f.read_bytes()) for f in d.glob(f"*{SUFFIX}")} for d in (DATA, folder)
    )
    stale = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    for name in stale:
        print(f"{'out of date' if check else 'updated'}: {name}", file=sys.stderr)
        if not check and name in new:
            (DATA / name).write_bytes((folder / name).read_bytes())
        elif not check:
            (DATA / name).unlink()
    return int(check and bool(stale))


def main() -> int:
    parser = argparse.ArgumentParser(description="Generate the target tables from libLLVM 22.")
    parser.add_argument("--check", action="store_true", help="only report tables that differ")
    parser.add_argument("--triple", help="only describe this back end, for a package of tables")
    parser.add_argument("--llvm-config", default="llvm-config-22", help="with --triple: the LLVM that has it")
    parser.add_argument("--output", type=Path, default=Path(), help="with --triple: the package's folder")
    arguments = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder:
            if not arguments.triple:
                return _describe_all(Path(folder), arguments.check)
            _describe_one(arguments.triple, Llvm(arguments.llvm_config), Path(folder), arguments.output)
            return 0
    except (TargetError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
