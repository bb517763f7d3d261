"""Holds what mirls says of each condition against running the compiled code.

A condition steers a jump if changing its input alone can change which blocks run. That needs no debug
location and no mnemonic, so it shares nothing with how mirls decides.
"""

import io
import json
import struct
from collections import Counter
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path

import unicorn
from unicorn import arm64_const, arm_const, mips_const, riscv_const, x86_const

from mirls.server.cli.main import main
from tests.agreement.corpus import output_of
from tests.execution.condition_programs import HIGH, INPUTS, LOW, program
from tests.execution.emulator import LINKER, NM, OBJCOPY

CLANG = "clang-22"
TOOLS = (CLANG, LINKER, NM, OBJCOPY)


def _machine(arch, mode, constants, prefix, names):
    """The registers are those of four arguments, the stack pointer and the return address."""
    return arch, mode, [getattr(constants, prefix + name) for name in names.split()]


_X86 = _machine(unicorn.UC_ARCH_X86, unicorn.UC_MODE_64, x86_const, "UC_X86_REG_", "RDI RSI RDX RCX RSP")
_A64 = _machine(unicorn.UC_ARCH_ARM64, 0, arm64_const, "UC_ARM64_REG_", "X0 X1 X2 X3 SP LR")
_ARM = _machine(unicorn.UC_ARCH_ARM, 0, arm_const, "UC_ARM_REG_", "R0 R1 R2 R3 SP LR")
_RV32, _RV64 = (
    _machine(unicorn.UC_ARCH_RISCV, mode, riscv_const, "UC_RISCV_REG_", "A0 A1 A2 A3 SP RA")
    for mode in (unicorn.UC_MODE_RISCV32, unicorn.UC_MODE_RISCV64)
)
_MIPS = _machine(
    unicorn.UC_ARCH_MIPS, unicorn.UC_MODE_MIPS32, mips_const, "UC_MIPS_REG_", "A0 A1 A2 A3 SP RA"
)
BUILDS = {
    "--target=x86_64-none-elf -O2": _X86,
    "--target=thumbv7m-none-eabi -Os": _ARM,
    "--target=riscv32-none-elf -march=rv32imc -O3": _RV32,
    "--target=aarch64-none-elf -O2": _A64,
    "--target=thumbv6m-none-eabi -O2": _ARM,
    "--target=armv7a-none-eabi -mfpu=none -O3": _ARM,
    "--target=riscv64-none-elf -march=rv64imac -Oz": _RV64,
    "--target=mipsel-none-elf -Os": _MIPS,
}
_RETURN, _CODE, _INPUT, _OUTPUT, _STACK = 0x800, 0x10000, 0x80000, 0x81000, 0x90000


def steering_lines(source, flags, functions):
    """The lines whose conditions steer a jump."""
    built, linked, image = (source.with_suffix(suffix) for suffix in (".o", ".elf", ".bin"))
    output_of(CLANG, *flags.split(), "-w", "-c", source, "-o", built)
    output_of(LINKER, built, "-o", linked, "-e", "touch", "-N", "--image-base=0", f"-Ttext={_CODE:#x}")
    output_of(OBJCOPY, "-O", "binary", "-j", ".text", "-j", ".rodata", linked, image)
    addresses = {line.split()[-1]: int(line.split()[0], 16) for line in output_of(NM, linked).splitlines()}
    arch, mode, registers = BUILDS[flags]
    cpu, blocks, thumb = unicorn.Uc(arch, mode), [], "thumb" in flags
    cpu.mem_map(0, _STACK + 0x1000)
    cpu.mem_write(_CODE, image.read_bytes())
    cpu.mem_write(_STACK, struct.pack("<Q", _RETURN))
    cpu.hook_add(unicorn.UC_HOOK_BLOCK, lambda _cpu, address, *_: blocks.append(address))

    def path(function, chosen):
        inputs = [*chosen, *[LOW] * (INPUTS - len(chosen))]
        fields = *inputs[:4], 0, *inputs[4:], 5, *range(101, 901, 100)
        cpu.mem_write(_INPUT, struct.pack("<3i2h3i8I", *fields))
        values = _INPUT, _OUTPUT, *inputs[:2], _STACK, _RETURN | thumb
        for register, value in zip(registers, values, strict=False):
            cpu.reg_write(register, value)
        blocks.clear()
        cpu.emu_start(addresses[function.name] | thumb, _RETURN)
        return tuple(blocks)

    found = set()
    for function in functions:
        paths = {
            chosen: path(function, chosen) for chosen in product((LOW, HIGH), repeat=len(function.lines))
        }
        for index, line in enumerate(function.lines):
            if any(taken != paths[(*c[:index], LOW, *c[index + 1 :])] for c, taken in paths.items()):
                found.add(line)
    return found


def _mirls(*words):
    with redirect_stdout(io.StringIO()) as printed:
        main(list(words))
    return json.loads(printed.getvalue())


def _forms(source, flags, option):
    """By the line in the outermost function."""
    report = _mirls("explain", "--json", option, f"--clang={CLANG}", str(source), "--", *flags.split())
    forms = {}
    for condition in (condition for function in report["functions"] for condition in function["conditions"]):
        line = [condition, *condition["inlined_at"]][-1]["line"]
        forms.setdefault(line, set()).update(
            [condition["form"], condition["joined_to"], *condition["copies"]]
        )
    return forms


def score(folder, seed, count, columns=("forms", "journeys", "secrets")):
    """Counts by column and outcome, and a line for each miss. The seed also picks the build."""
    flags = list(BUILDS)[seed % len(BUILDS)]
    text, functions = program(seed, count)
    (source := Path(folder, f"seed{seed}.c")).write_text(text)
    truth, counts, misses = steering_lines(source, flags, functions), Counter(), []

    def judge(column, line, answer):
        outcome = "unknown" if answer is None else "right" if answer == (line in truth) else "wrong"
        counts[column, outcome] += 1
        if outcome != "right":
            misses.append(f"{column} {outcome}: {source.name}:{line} {flags}, steers: {line in truth}")

    for column, option in (("forms", "--forms"), ("journeys", "--no-what-if")):
        forms = _forms(source, flags, option) if column in columns else None
        for line in (line for function in functions for line in function.lines if forms is not None):
            said = forms.get(line, set())
            judge(column, line, True if said & {"branch", "exit"} else None if "unknown" in said else False)
    if "secrets" in columns:
        report = _mirls(
            "check", "--format=sarif", "--no-what-if", f"--clang={CLANG}", str(source), "--", *flags.split()
        )
        errors = [result for result in report["runs"][0]["results"] if result["level"] == "error"]
        lines = [(e["locations"][0]["physicalLocation"]["region"]["startLine"], e["ruleId"]) for e in errors]
        for function in functions:
            codes = {code for line, code in lines if function.first_line <= line <= function.last_line}
            judge(
                "secrets", function.lines[0], True if "secret-branch" in codes else None if codes else False
            )
    return counts, misses
