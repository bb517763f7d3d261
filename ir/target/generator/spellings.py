"""Candidates for the first part of a triple. LLVM cannot list those that it accepts."""

import itertools
from collections.abc import Iterator

_ARCH_ALIASES = (
    "i386 i486 i586 i686 i786 i886 i986 amd64 x86_64h powerpcspe ppc ppcle ppu xscale xscaleeb "
    "arm64e arm64ec mipseb mipsallegrex mipsallegrexel mipsisa32r6 mipsisa32r6el mipsr6 mipsr6el "
    "mips64eb mipsn32 mipsn32el mipsisa64r6 mipsisa64r6el mips64r6 mips64r6el mipsn32r6 "
    "mipsn32r6el sparc64 bpf_le bpf_be"
)
_ARM_PROFILES = "a r m em sm s k kz z zk j l hl t t2 te tej tel e ve m.base m.main"


def arch_spellings() -> Iterator[str]:
    yield from _ARCH_ALIASES.split()
    for prefix, minor in itertools.product(("spirv", "spirv32v", "spirv64v"), range(7)):
        yield f"{prefix}1.{minor}"
    versions = [f"v{major}{profile}" for major in range(4, 10) for profile in _ARM_PROFILES.split()]
    versions += [f"v{major}" for major in range(4, 10)]
    versions += [f"v{major}.{minor}a" for major in (8, 9) for minor in range(1, 10)]
    versions.append("v8.1m.main")
    for isa, version in itertools.product(("arm", "thumb"), versions):
        yield from (f"{isa}{version}", f"{isa}eb{version}", f"{isa}{version}eb")
