"""rustc."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ....ir.llvm.names import unescape
from ..build import Build
from ..control import Control
from ..tools import Tool
from .base import CompileRequest, CompileStage, Driver, Output, scratch_file, without

_OUTPUTS = re.compile(
    r"\+.*|-g|-o.+|--(?:emit|out-dir|json|error-format|color|remap-path-prefix)=.*"
    r"|-C(?:incremental|save-temps|codegen-units|debuginfo|split-debuginfo|strip|embed-bitcode)\b.*"
)
_OUTPUTS_WITH_VALUE = re.compile(r"-o|--(?:emit|out-dir|json|error-format|color|remap-path-prefix)")
_LINK_TIME = re.compile(r"-C(?:linker-plugin-)?lto(?:=(.*))?")
_LEVEL = re.compile(r"-O|-Copt-level=(\w)")
_SPLIT_NAME = re.compile(r'^(\t\.file\t\d+) "([^"\n]+)" "([^"\n/]+)"', re.MULTILINE)
_MAIN = re.compile(rb"\bfn\s+main\s*\(|#!\[crate_type")


def _joined(flags: Iterable[str]) -> Iterator[str]:
    """rustc has four spellings for each `-C` option."""
    rest = iter(flags)
    for flag in rest:
        if flag in ("-C", "--codegen"):
            flag = f"-C{next(rest, '')}"
        flag = re.sub(r"^--codegen=", "-C", flag)
        yield re.sub(r"^-C\w+", lambda name: name[0].replace("_", "-"), flag)


class Rustc(Driver):
    takes_modules = False

    def __init__(self, build: Build, tool: Tool) -> None:
        super().__init__(build, tool)
        flags = without(_joined(build.flags), _OUTPUTS, _OUTPUTS_WITH_VALUE)
        link_time = [match[1] for flag in flags if (match := _LINK_TIME.fullmatch(flag))]
        if link_time and link_time[-1] not in ("off", "no", "n", "false"):
            self.notes.append(
                "With LTO the final code is made when linking, so this shows the crate compiled without it."
            )
        self.flags = [flag for flag in flags if not _LINK_TIME.fullmatch(flag)]
        if not any(flag.startswith(("--crate-type", "--test")) for flag in flags):
            self.flags += ["--crate-type=lib"] * (not _MAIN.search(build.path.read_bytes()))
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
        return [f"-Cremark={pass_name}"]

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
        flags = [*self.flags, *request.flags, "-Cdebuginfo=line-tables-only", "-Ccodegen-units=1"]
        flags += ["--color=never", *emitted[request.stage], f"--out-dir={scratch}"]
        if request.llvm:
            flags.append("@" + scratch_file(scratch, "options", "\n".join(self.llvm_flags(request.llvm))))
        return [*flags, *(self._mirrored(request.edits, scratch) if request.edits else [self.file_word])]

    def compile(self, request: CompileRequest, control: Control) -> Output:
        """Assembly splits the absolute name of a file outside the working folder, where the IR does not."""

        def whole(file: re.Match[str]) -> str:
            is_here = Path(unescape(file[2])) == self.build.folder.resolve()
            return file[0] if is_here else f'{file[1]} "{file[2]}/{file[3]}"'

        output = super().compile(request, control)
        return output._replace(text=_SPLIT_NAME.sub(whole, output.text))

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
