"""What each back end adds to the CPU and features that it is asked for."""

from collections.abc import Callable
from typing import NamedTuple

from .triple import Triple


class Request(NamedTuple):
    cpu: str
    tune_cpu: str
    flags: tuple[str, ...]  # "+feature" or "-feature"; a later one wins


def _arm(triple: Triple, request: Request) -> Request:
    apple = {"armv7s": "swift", "armv7k": "cortex-a7"} if triple.is_darwin else {}
    cpu = request.cpu or apple.get(triple.arm_arch, "generic")
    implied = []
    if triple.arm_arch and cpu == "generic":
        implied.append(f"+{triple.arm_arch}")
    if triple.is_thumb:
        implied += ["+thumb-mode", "+v4t"]
    if triple.is_windows:
        implied.append("+noarm")
    return Request(cpu, cpu, (*implied, *request.flags))


def _aarch64(triple: Triple, request: Request) -> Request:
    cpu = request.cpu or ("apple-a12" if triple.arch_name == "arm64e" else "generic")
    return Request(cpu, request.tune_cpu or cpu, request.flags)


def _x86(triple: Triple, request: Request) -> Request:
    tune_cpu = request.tune_cpu or ("generic" if request.cpu == "x86-64" else request.cpu)
    if triple.arch == "x86_64":
        implied = ["+64bit-mode", "+sse2"]
    else:
        implied = ["+16bit-mode" if triple.has_part("code16") else "+32bit-mode"]
    return Request(request.cpu or "generic", tune_cpu or "i586", (*implied, *request.flags))


def _powerpc(triple: Triple, request: Request) -> Request:
    cpu = request.cpu
    if cpu in ("", "generic"):
        by_arch = {"powerpc64le": "ppc64le", "powerpcspe": "e500"}
        cpu = by_arch.get(triple.arch) or by_arch.get(triple.arch_name, "generic")
    # The first two come with optimisation, without which there is no if-conversion.
    implied = ["+invariant-function-descriptors", "+crbits"]
    if triple.is_aix:
        implied.append("+aix")
    if triple.pointer_bits == 64:
        implied.append("+64bit")
    return Request(cpu, request.tune_cpu or cpu, (*implied, *request.flags))


def _hexagon(triple: Triple, request: Request) -> Request:
    cpu = request.cpu or "hexagonv68"
    return Request(cpu, cpu, request.flags)


def _generic(triple: Triple, request: Request) -> Request:
    cpu = request.cpu or "generic"
    return Request(cpu, request.tune_cpu or cpu, request.flags)


_RULES: dict[str, Callable[[Triple, Request], Request]] = {
    "ARM": _arm,
    "AArch64": _aarch64,
    "X86": _x86,
    "PowerPC": _powerpc,
    "Hexagon": _hexagon,
}


def with_defaults(triple: Triple, request: Request) -> Request:
    """Fill in the CPUs, and put the triple's features before those asked for."""
    return _RULES.get(triple.backend_name, _generic)(triple, request)
