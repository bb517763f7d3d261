"""Compiles C, C++ or Rust, and stops llc's real pipeline on either side of a pass."""

import hashlib
import os
import random
import re
import subprocess
import tempfile
import tomllib
from pathlib import Path
from typing import NamedTuple

from tests.support.llc import llc

CLANG, OPT, RUSTC = "clang-22", "opt-22", "rustc"
_LANGUAGES = {".cpp": "c++", ".rs": "rust"}
CSMITH_HEADERS = "/usr/include/csmith"
# A C library that suits any target. It needs telling the byte order of those that it does not know.
LIBC_HEADERS = "/usr/include/newlib"
_LIBC = ["-nostdlibinc", f"-isystem{LIBC_HEADERS}", "-include", "string.h", "-include", "alloca.h"]
_BYTE_ORDER = {"s390x": "-D__IEEE_BIG_ENDIAN", "hexagon": "-D__IEEE_LITTLE_ENDIAN"}
# Far above the seeds of the tests and the proofs, and within the 32 bits that csmith uses.
_FRESH_SEEDS = range(10**6, 2**31)
# llc can stop only at the neighbours of these passes.
_STOPS = {"thumb2-it": ("-stop-after=if-converter", "-stop-before=postmisched")}


class Source(NamedTuple):
    name: str
    file: str = ""
    defines: tuple[str, ...] = ()
    seed: int | None = None
    exported: bool = False
    """Whether csmith's functions and variables lose their `static`, of which the optimiser leaves little."""
    clang: str = ""
    """Flags that the source needs under any configuration."""

    @property
    def path(self):
        """A file that is not named in full is one of the programs here."""
        return Path(__file__).with_name("programs") / self.file

    @property
    def language(self):
        return _LANGUAGES.get(self.path.suffix, "c")


class Configuration(NamedTuple):
    name: str
    clang: str = ""
    group: str = ""
    llc: str = ""
    pass_name: str = "if-converter"
    middle_end: str = ""
    language: str = "c"
    rustc: str = ""
    llvm: int = 22

    def suits(self, source):
        return self.language in ("", source.language)

    @property
    def compiler(self):
        return [f"clang-{self.llvm}", *self.clang.split(), "-w"]


def _data():
    return tomllib.loads(Path(__file__).with_name("corpus.toml").read_text())


def load():
    """The sources and the configurations of corpus.toml."""
    data = _data()
    return (
        [Source(name, **keys) for name, keys in data["sources"].items()],
        [Configuration(name, **keys) for name, keys in data["configurations"].items()],
    )


def held_out():
    """The libraries of corpus.toml that no pass was fitted to."""
    return [Source(name, **keys) for name, keys in _data()["held-out"].items()]


def random_programs(seed, count):
    return [Source(f"csmith-{n}", seed=n, exported=True) for n in range(seed, seed + count)]


def fresh_seed():
    return random.SystemRandom().choice(_FRESH_SEEDS)


def output_of(*command, stdin=None, cwd=None):
    return subprocess.run(command, input=stdin, cwd=cwd, stdout=subprocess.PIPE, text=True, check=True).stdout


def csmith(seed, *options):
    # It leaves a file behind in its working directory.
    with tempfile.TemporaryDirectory() as scratch:
        return output_of("csmith", "--seed", str(seed), *options, cwd=scratch)


def _preprocessed(source, configuration):
    if source.language == "rust":
        return f"// {output_of(RUSTC, '--version')}{source.path.read_text()}"
    if source.language == "c++":
        return output_of(*configuration.compiler, "-E", source.path)
    flags = [flag for arch, flag in _BYTE_ORDER.items() if arch in configuration.clang]
    flags += [f"-D{define}" for define in source.defines]
    program = None if source.file else csmith(source.seed)
    if source.exported:
        program = re.sub("^static ", "", program, flags=re.M)
    command = [*configuration.compiler, *_LIBC, *flags, f"-I{CSMITH_HEADERS}", "-E", "-xc"]
    return output_of(*command, source.path if source.file else "-", stdin=program)


def _rust_ir(program, configuration):
    """Only the host's standard library is at hand, so the IR is the host's. llc's flags pick a target."""
    library = ["--edition=2021", "--crate-type=lib", "-Ccodegen-units=1", *configuration.rustc.split()]
    with tempfile.TemporaryDirectory() as scratch:
        output_of(RUSTC, *library, "--emit=llvm-ir=out.ll", "-", stdin=program, cwd=scratch)
        ir = Path(scratch, "out.ll").read_text()
    return re.sub(
        r'"(target-cpu|target-features|probe-stack)"="[^"]*"|^target datalayout.*', "", ir, flags=re.M
    )


def _ir(source, program, configuration):
    if source.language == "rust":
        return _rust_ir(program, configuration)
    language = "-xc++-cpp-output" if source.language == "c++" else "-xcpp-output"
    command = [*configuration.compiler, *source.clang.split(), "-S", "-emit-llvm", language, "-", "-o", "-"]
    if not configuration.middle_end:
        return output_of(*command, stdin=program)
    unoptimised = output_of(*command, "-Xclang", "-disable-llvm-passes", stdin=program)
    return output_of(
        f"opt-{configuration.llvm}", f"-passes={configuration.middle_end}", "-S", stdin=unoptimised
    )


def to_ir(source, configuration):
    return _ir(source, _preprocessed(source, configuration), configuration)


def around_pass(source, configuration, cache=None):
    """The paths of the MIR before the pass and after it. They are cached by the program and the flags."""
    program = _preprocessed(source, configuration)
    key = hashlib.sha256(f"{configuration}{program}".encode()).hexdigest()[:12]
    cache = cache or Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "mirls-agreement")
    paths = [cache / configuration.name / f"{source.name}-{key}.{side}.mir" for side in ("before", "after")]
    if not all(path.exists() for path in paths):
        ir, name = _ir(source, program, configuration), configuration.pass_name
        stops = _STOPS.get(name, (f"-stop-before={name}", f"-stop-after={name}"))
        for path, stop in zip(paths, stops, strict=True):
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_suffix(f".{os.getpid()}")
            draft.write_text(llc(ir, [*configuration.llc.split(), stop], "ir", f"llc-{configuration.llvm}"))
            draft.replace(path)
    return paths
