"""How many bytes each function of a compile takes."""

from __future__ import annotations

from io import BytesIO

from ....ir.dumps.modules import PROMOTED
from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, Driver
from ...toolchain.drivers.objects import object_files
from ...toolchain.process import ToolError


def function_sizes(
    driver: Driver, request: CompileRequest, ir: str, assembly: str, control: Control
) -> dict[str, int]:
    """By symbol. Empty unless the object is ELF, since the other formats record no sizes."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    try:
        files = [ELFFile(BytesIO(data)) for data in object_files(driver, request, ir, assembly, control)]
        tables = [s for file in files for s in file.iter_sections() if isinstance(s, SymbolTableSection)]
        symbols = (symbol for table in tables for symbol in table.iter_symbols() if symbol["st_size"])
        return {PROMOTED.sub("", symbol.name): symbol["st_size"] for symbol in symbols}
    except (ToolError, ELFError):
        return {}
