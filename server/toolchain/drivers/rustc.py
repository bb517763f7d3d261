"""rustc, with the crate as one codegen unit."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from ....ir.llvm.names import unescape
from ..build import Build
from ..children import scratch_folder
from ..control import Control
from ..process import Invocation, run
from ..tools import Tool
from .base import CompileRequest, CompileStage, Driver, Output, scratch_file, without

_OUTPUTS = re.compile(
    r"\+.*|-g|-o.+|--(?:emit|out-dir|json|error-format|color|remap-path-prefix)=.*"
    r"|-C(?:save-temps|debuginfo|split-debuginfo|strip)\b.*"
)
_OUTPUTS_WITH_VALUE = re.compile(r"-o|--(?:emit|out-dir|json|error-format|color|remap-path-prefix)")
_OF_UNITS = re.compile(r"-C((?:linker-plugin-)?lto|codegen-units|embed-bitcode|incremental)(?:=(.*))?")
_OFF = ("off", "no", "n", "false")
_LINKED_TYPE = re.compile(r"(?:--crate-type=)?(?:bin|cdylib|staticlib|dylib)|--test")
UNSTABLE = "RUSTC_BOOTSTRAP", "1"
"""In a build's environment, it allows `-Z` options."""
_PROBE_SECONDS = 60
_LEVEL = re.compile(r"-O|-Copt-level=(\w)")
_SPLIT_NAME = re.compile(r'^(\t\.file\t\d+) "([^"\n]+)" "([^"\n/]+)"', re.MULTILINE)
_MAIN = re.compile(rb"\bfn\s+main\s*\(")


def _joined(flags: Iterable[str]) -> Iterator[str]:
    """rustc has four spellings for each `-C` option."""
    rest = iter(flags)
    for flag in rest:
        if flag in ("-C", "--codegen"):
            flag = f"-C{next(rest, '')}"
        flag = re.sub(r"^--codegen=", "-C", flag)
        yield re.sub(r"^-C\w+", lambda name: name[0].replace("_", "-"), flag)


@lru_cache(maxsize=8)
def _mangles_as_cpp(rustc: Tool) -> bool:
    """Allowing unstable options also gives rustc a nightly's way to name symbols, which must be undone."""
    words = [rustc.path, "-", "--crate-type=lib", "--emit=llvm-ir=-"]
    with scratch_folder() as scratch:
        probe = Invocation(words, _PROBE_SECONDS, scratch, dict(rustc.environment), "pub fn f() {}")
        return "@_ZN" in run(probe, Control()).output


class Rustc(Driver):
    takes_modules = False

    def __init__(self, build: Build, tool: Tool) -> None:
        super().__init__(build, tool)
        flags = without(_joined(build.flags), _OUTPUTS, _OUTPUTS_WITH_VALUE)
        self.flags = [flag for flag in flags if not _OF_UNITS.fullmatch(flag)]
        if not any(flag.startswith(("--crate-type", "--test")) for flag in flags):
            source = build.path.read_bytes()
            kind = "bin" if _MAIN.search(source) else "lib"
            self.flags += [f"--crate-type={kind}"] * (b"#![crate_type" not in source)
        given = {match[1]: match for flag in flags if (match := _OF_UNITS.fullmatch(flag))}
        wanted = {
            name for name in ("lto", "linker-plugin-lto") if name in given and given[name][2] not in _OFF
        }
        self.has_lto = wanted == {"lto"} and any(map(_LINKED_TYPE.fullmatch, self.flags))
        if wanted and not self.has_lto and not build.link:
            self.doubts.append("With LTO, the crate's code is made in a program that mirls does not know.")
        self.unit_flags = [match[0] for match in given.values()]
        """How the crate is split and joined again, which asking for IR or assembly would override."""
        self.code_flags = [match[0] for name, match in given.items() if self.has_lto or name not in wanted]
        """The same, but never leaving anything to a later link."""
        self.code_flags += ["-Cembed-bitcode=no"] * (not self.has_lto)
        self.is_one_unit = not self.has_lto and (self.level == "0" or "-Ccodegen-units=1" in self.unit_flags)
        if self.level == "0":
            self.notes.append(
                "At opt-level 0, which is rustc's default, nothing is converted; give -C opt-level=3."
            )

    @property
    def level(self) -> str:
        return next((match[1] or "3" for flag in self.flags[::-1] if (match := _LEVEL.fullmatch(flag))), "0")

    def llvm_flags(self, options: Iterable[str]) -> list[str]:
        return [f"-Cllvm-args={option}" for option in options]

    def level_flags(self, level: str) -> list[str]:
        return [f"-Copt-level={level}"]

    def remark_flags(self, pass_name: str) -> list[str]:
        """rustc does not listen while ThinLTO optimises, so there LLVM has to print them itself."""
        own = (f"-pass-remarks{kind}={pass_name}" for kind in ("", "-missed", "-analysis"))
        return [f"-Cremark={pass_name}", *self.llvm_flags(own)]

    def llvm_options(self, control: Control) -> list[str]:
        given = (flag.removeprefix("-Cllvm-args=") for flag in self.flags if flag.startswith("-Cllvm-args="))
        return [option for options in given for option in options.split()]

    def words(self, request: CompileRequest, scratch: Path) -> list[str]:
        output = scratch / "output"
        emitted = {
            CompileStage.FRONT_END: [
                f"--emit=llvm-ir={output},dep-info={scratch / 'inputs'}",
                "-Cno-prepopulate-passes",
            ],
            CompileStage.OPTIMISED: [f"--emit=llvm-ir={output}", "-Awarnings"],
            # Values keep their names only where IR is asked for.
            CompileStage.ASSEMBLY: [f"--emit=asm={output},llvm-ir={scratch / 'named.ll'}", "-Awarnings"],
        }
        return self.words_with(
            ["-Ccodegen-units=1", *emitted[request.stage], f"--out-dir={scratch}"], request, scratch
        )

    def words_with(self, output: Sequence[str], request: CompileRequest, scratch: Path) -> list[str]:
        flags = [*self.flags, "-Cdebuginfo=line-tables-only", *request.flags, "--color=never", *output]
        is_unstable = UNSTABLE in self.build.environment
        if is_unstable and _mangles_as_cpp(self.tool) and "symbol-mangling-version" not in "".join(flags):
            flags += ["-Zunstable-options", "-Csymbol-mangling-version=legacy"]
        if request.llvm:
            flags.append("@" + scratch_file(scratch, "options", "\n".join(self.llvm_flags(request.llvm))))
        return [*flags, *(self._mirrored(request.edits, scratch) if request.edits else [self.file_word])]

    def compile(self, request: CompileRequest, control: Control) -> Output:
        output = super().compile(request, control)
        return output._replace(text=self.with_whole_names(output.text))

    def with_whole_names(self, assembly: str) -> str:
        """Assembly splits the absolute name of a file outside the working folder, where the IR does not."""

        def whole(file: re.Match[str]) -> str:
            is_here = Path(unescape(file[2])) == self.build.folder.resolve()
            return file[0] if is_here else f'{file[1]} "{file[2]}/{file[3]}"'

        return _SPLIT_NAME.sub(whole, assembly)

    def _mirrored(self, edits: Mapping[Path, bytes], scratch: Path) -> list[str]:
        """A crate finds its modules by relative paths, so the edited files stand in a tree of links."""
        root, mirror = self.build.path.resolve(), scratch / "tree"
        edited = {path.resolve(): content for path, content in edits.items()}
        real_folders = {folder for path in (root, *edited) for folder in path.parents}

        def place(path: Path) -> Path:
            return mirror / path.relative_to(path.anchor)

        for folder in sorted(real_folders):
            place(folder).mkdir(parents=True, exist_ok=True)
            # The crate's own folder and its package's are enough; those above may be huge.
            for entry in folder.iterdir() if folder.is_relative_to(root.parent.parent) else ():
                if entry not in real_folders and entry not in edited:
                    place(entry).symlink_to(entry)
        for path, content in edited.items():
            place(path).write_bytes(content)
        spelled = str(self.build.file.parent) if len(self.build.file.parts) > 1 else ""
        return [f"--remap-path-prefix={place(root.parent)}={spelled}", str(place(root))]
