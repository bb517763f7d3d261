"""Target triples."""

from dataclasses import dataclass

from .tables import Tables, indices

_DARWIN = (
    *("darwin", "macos", "ios", "tvos", "watchos"),
    *("xros", "visionos", "bridgeos", "driverkit"),
)
_WINDOWS = ("windows", "win32", "mingw", "cygwin", "msys")


@dataclass(frozen=True, slots=True)
class Triple:
    """A parsed triple. As in llc, the parts after the first may be missing or out of order."""

    text: str
    arch_name: str  # as written: "thumbv7em", "arm64", "i686"
    arch: str  # LLVM's name for its kind: "thumb", "aarch64", "i386"
    backend_name: str
    pointer_bits: int
    arm_arch: str  # the feature that stands for an ARM version, "armv7e-m"; else empty
    parts: tuple[str, ...]  # vendor, system, environment, object format

    def has_part(self, *prefixes: str) -> bool:
        """Whether a part after the first starts with one of `prefixes` ("ios" finds "ios7.0")."""
        return any(part.startswith(prefixes) for part in self.parts)

    @property
    def is_thumb(self) -> bool:
        return self.arch.startswith("thumb")

    @property
    def is_darwin(self) -> bool:
        return self.has_part(*_DARWIN)

    @property
    def is_windows(self) -> bool:
        return self.has_part(*_WINDOWS)

    @property
    def is_linux(self) -> bool:
        return self.has_part("linux")

    @property
    def is_aix(self) -> bool:
        return self.has_part("aix")

    @property
    def is_macho(self) -> bool:
        last = self.parts[-1] if self.parts else ""
        return last.endswith("macho") or (self.is_darwin and not last.endswith(("elf", "coff")))


def parse_triple(text: str, tables: Tables | None = None) -> Triple | None:
    """None if llc has no back end for the architecture."""
    parts = text.split("-")
    # `Triple::normalize` finds the architecture wherever it stands.
    found = (
        (part, index["arches"]) for index in indices(tables) for part in parts if part in index["arches"]
    )
    if (first := next(found, None)) is None:
        return None
    arch_name, arches = first
    parts.remove(arch_name)
    arch, backend_name, pointer_bits, arm_arch = arches[arch_name]
    return Triple(text, arch_name, arch, backend_name, pointer_bits, arm_arch, tuple(parts))
