"""The signs that another LLVM than the one whose passes mirls models wrote a function."""

from ...ir.text.section import Section
from ..configuration.config import FORK
from ..workspace.snapshot import Snapshot

MODELLED_RELEASE = 22


def other_release(snapshot: Snapshot, section: Section) -> str:
    """Its name, or nothing."""
    release, keys = snapshot.document.module.llvm_release, section.header.spans
    if release not in (None, MODELLED_RELEASE):
        return f"LLVM {release}"
    if "exposesReturnsTwice" in keys and "noVRegs" not in keys:
        return "LLVM 19 or earlier"
    subtarget = snapshot.function(section).inputs.subtarget
    if subtarget and subtarget.backend.tables.release != MODELLED_RELEASE:
        return f"LLVM {subtarget.backend.tables.release}"
    return "another LLVM" if snapshot.options[FORK] else ""
