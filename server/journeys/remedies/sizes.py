"""How many bytes each function of a compile takes."""

from __future__ import annotations

from io import BytesIO

from ...toolchain.control import Control
from ...toolchain.drivers import CompileRequest, Driver
from ...toolchain.drivers.objects import object_file
from ...toolchain.process import ToolError


def function_sizes(
    driver: Driver, request: CompileRequest, ir: str, assembly: str, control: Control
) -> dict[str, int]:
    """By symbol. Empty unless the object is ELF, since the other formats record no sizes."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    try:
        sections = ELFFile(BytesIO(object_file(driver, request, ir, assembly, control))).iter_sections(
            "SHT_SYMTAB"
        )
        tables = [section for section in sections if isinstance(section, SymbolTableSection)]
        return {s.name: s["st_size"] for table in tables for s in table.iter_symbols() if s["st_size"]}
    except (ToolError, ELFError):
        return {}
