"""What each back end adds to the CPU and features that it is asked for."""

import re
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple

from .triple import Triple

_X86_64_ONLY = ("ccmp", "cf", "egpr", "ndd", "nf", "ppx", "push2pop2", "uintr", "zu")


class CpuRequest(NamedTuple):
    cpu: str
    tune_cpu: str
    flags: tuple[str, ...]  # "+feature" or "-feature"; a later one wins


def _arm(triple: Triple, request: CpuRequest) -> CpuRequest:
    apple = {"armv7s": "swift", "armv7k": "cortex-a7"} if triple.is_darwin else {}
    cpu = request.cpu or apple.get(triple.arm_arch, "generic")
    implied = []
    if triple.arm_arch and cpu == "generic":
        implied.append(f"+{triple.arm_arch}")
    if triple.is_thumb:
        implied += ["+thumb-mode", "+v4t"]
    if triple.is_windows:
        implied.append("+noarm")
    return CpuRequest(cpu, cpu, (*implied, *request.flags))


# llc takes these names, but libLLVM does not list them.
_APPLE_ALIASES = {
    "a7": "a8 a9",
    "a12": "s4 s5",
    "a13": "s6 s7 s8",
    "a14": "m1",
    "a15": "m2",
    "a16": "m3 s9 s10",
    "m4": "a18",
    "m5": "a19 latest",
}
_AARCH64_ALIASES = {"cobalt-100": "neoverse-n2", "cyclone": "apple-a7"} | {
    f"apple-{alias}": f"apple-{cpu}" for cpu, aliases in _APPLE_ALIASES.items() for alias in aliases.split()
}


def cpu_aliases(backend: str) -> Iterable[str]:
    return _AARCH64_ALIASES if backend == "AArch64" else ()


def _aarch64(triple: Triple, request: CpuRequest) -> CpuRequest:
    cpu = request.cpu or ("apple-a12" if triple.arch_name == "arm64e" else "generic")
    return CpuRequest(cpu, request.tune_cpu or cpu, request.flags)


def _x86(triple: Triple, request: CpuRequest) -> CpuRequest:
    tune_cpu = request.tune_cpu or ("generic" if request.cpu == "x86-64" else request.cpu)
    if triple.arch == "x86_64":
        x32 = ["+x32"] if triple.has_part("gnux32", "muslx32") else []
        flags = ("+64bit-mode", "+sse2", *x32, *request.flags)
    else:
        mode = "+16bit-mode" if triple.has_part("code16") else "+32bit-mode"
        flags = (mode, *request.flags, *(f"-{name}" for name in _X86_64_ONLY))
    return CpuRequest(request.cpu or "generic", tune_cpu or "i586", flags)


def _powerpc(triple: Triple, request: CpuRequest) -> CpuRequest:
    cpu = request.cpu
    if cpu in ("", "generic"):
        by_arch = {"powerpc64le": "ppc64le", "powerpc64": "ppc64"}
        cpu = "pwr7" if triple.is_aix else by_arch.get(triple.arch, "ppc")
        if triple.arch_name == "powerpcspe":
            cpu = "e500"
    # The first two come with optimisation, without which there is no if-conversion.
    implied = ["+invariant-function-descriptors", "+crbits"]
    if triple.is_aix:
        implied.append("+aix")
    if triple.pointer_bits == 64:
        implied.append("+64bit")
    return CpuRequest(cpu, request.tune_cpu or request.cpu or cpu, (*implied, *request.flags))


def _hexagon(triple: Triple, request: CpuRequest) -> CpuRequest:
    cpu = request.cpu or "hexagonv68"
    flags = request.flags
    # From version 68, the vector unit has qfloat unless the list says otherwise.
    units = [flag for flag in flags if flag.startswith("+hvx") or flag == "-hvx"]
    if units and not any(flag[1:] == "hvx-qfloat" for flag in flags):
        versions = [flag for flag in units if flag.startswith("+hvxv")]
        source = versions[-1] if versions else cpu if units[-1] != "-hvx" else ""
        if (version := re.search(r"v(\d\d)", source)) and int(version[1]) >= 68:
            flags += ("+hvx-qfloat",)
    return CpuRequest(cpu, cpu, flags)


def _generic(triple: Triple, request: CpuRequest) -> CpuRequest:
    cpu = request.cpu or "generic"
    return CpuRequest(cpu, request.tune_cpu or cpu, request.flags)


_RULES: dict[str, Callable[[Triple, CpuRequest], CpuRequest]] = {
    "ARM": _arm,
    "AArch64": _aarch64,
    "X86": _x86,
    "PowerPC": _powerpc,
    "Hexagon": _hexagon,
}


def with_defaults(triple: Triple, request: CpuRequest, cpus: Container[str]) -> CpuRequest:
    """Fill in the CPUs, and put the triple's features before those asked for."""
    found = _RULES.get(triple.backend_name, _generic)(triple, request)
    if triple.backend_name == "AArch64":
        # In another LLVM, an alias may be a CPU of its own.
        cpu, tune_cpu = (name if name in cpus else _AARCH64_ALIASES.get(name, name) for name in found[:2])
        return CpuRequest(cpu, tune_cpu, found.flags)
    return found


def completed(triple: Triple, features: frozenset[str]) -> frozenset[str]:
    """Hexagon's vector unit has the core's versions, if it was given none of its own."""
    if triple.backend_name != "Hexagon" or "hvx" not in features or "hvxv60" in features:
        return features
    return features | {f"hvx{name}" for name in features if re.fullmatch(r"v[6-9]\d", name)}
