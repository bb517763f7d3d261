"""Machine code for a compile's assembly, from which sizes in bytes can be read."""

from __future__ import annotations

from ..children import scratch_folder
from ..control import Control
from ..process import ToolError, run
from .base import CompileRequest, Driver, scratch_file
from .clang import helper_in
from .rust_alone import RustWithPublic
from .rust_units import RustUnits


def object_files(
    driver: Driver, request: CompileRequest, ir: str, assembly: str, control: Control
) -> list[bytes]:
    """`request` made `assembly` from the optimised `ir`. clang assembles; the others compile again."""
    if isinstance(driver, RustWithPublic):
        return object_files(driver.real, request, ir, assembly, control)
    if isinstance(driver, RustUnits):
        return driver.object_files(request, control)
    with scratch_folder() as scratch:
        output = scratch / "output"
        if driver.tool.kind == "clang":
            source = scratch_file(scratch, "code.s", assembly)
            words = [
                *driver.flags,
                *request.flags,
                "-w",
                "-g0",
                "-c",
                "-xassembler",
                source,
                "-o",
                str(output),
            ]
            # Where clang has no assembler of its own, it may find one in the project's sysroot.
            jobs = run(driver.invocation(["-###", *words], driver.build.timeout), control).errors
            if helper := helper_in(jobs):
                raise ToolError(f"{driver.tool} would run {helper} to make an object file")
        elif driver.tool.kind == "llc":
            words = [*driver.words(request._replace(module=request.module or ir), scratch), "-filetype=obj"]
        else:
            words = [word.replace("--emit=asm=", "--emit=obj=") for word in driver.words(request, scratch)]
        if run(driver.invocation(words, driver.build.timeout), control).status or not output.is_file():
            raise ToolError(f"{driver.tool} made no object file")
        return [output.read_bytes()]
