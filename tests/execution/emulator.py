"""Links generated ARM functions and runs them under unicorn."""

import random
import tempfile
from pathlib import Path

import unicorn
from unicorn import arm_const

from tests.agreement.corpus import output_of
from tests.support.llc import LLC, llc_bytes

LINKER, NM, OBJCOPY = "ld.lld-22", "llvm-nm-22", "llvm-objcopy-22"
TOOLS = (LLC, LINKER, NM, OBJCOPY)

_CODE, _CODE_SIZE = 0x100000, 0x100000
_SCRATCH, _SCRATCH_SIZE, _STACK, _RETURN = 0x1000, 68, 0x1F00, _CODE + _CODE_SIZE - 4
_FUEL, _MOST_STEPS = 4, 3000
# The outliner would share code among the functions, and loses the names of external symbols.
_FINISH = ("-start-after=if-converter", "-enable-machine-outliner=never", "-filetype=obj")
_CORE = [getattr(arm_const, f"UC_ARM_REG_R{n}") for n in range(13)]

# It leaves a trace of each call and its argument, and spoils all that a callee may.
_EXT = """
module asm ".globl ext; .type ext, %function; .{mode}; .p2align 2; ext:"
module asm "ldr r1, [r4, #64]; add r1, r1, r1, lsl #3; add r1, r1, r0; add r1, r1, #1; str r1, [r4, #64]"
module asm "and r0, r1, #3; mvn r2, r1; mov r3, r2; mov r12, r2; vmov d0, r1, r2; cmp r0, #2; bx lr"
"""


class Image:
    """A module that llc has verified and compiled from just after if-conversion."""

    def __init__(self, text, variant):
        self.thumb = variant.thumb
        ext = "".join(
            f"  {line}\n" for line in _EXT.format(mode="thumb" if self.thumb else "arm").splitlines()
        )
        text = text.replace("--- |\n", f"--- |\n{ext}", 1)
        code = llc_bytes(text, [*variant.arguments, *_FINISH])
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "f.o").write_bytes(code)
            output_of(LINKER, "f.o", "-o", "f", "-e", "ext", f"-Ttext={_CODE:#x}", cwd=scratch)
            output_of(OBJCOPY, "-O", "binary", "-j", ".text", "f", "f.bin", cwd=scratch)
            symbols = [line.split() for line in output_of(NM, "f", cwd=scratch).splitlines()]
            image = Path(scratch, "f.bin").read_bytes()
        self.addresses = {name: int(address, 16) for address, _, name in symbols}
        self.cpu = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_ARM)
        self.cpu.mem_map(_CODE, _CODE_SIZE)
        self.cpu.mem_map(_SCRATCH, 0x1000)
        self.cpu.mem_write(_CODE, image)
        self.cpu.reg_write(arm_const.UC_ARM_REG_FPEXC, 1 << 30)
        self.initial = self.cpu.context_save()

    def run(self, function, seed):
        """What the function returns and stores on a seeded input; None if it does not end."""
        cpu, rng = self.cpu, random.Random(seed)
        # Mostly near the constants that the code compares with.
        values = rng.choices([0, 0, 1, 1, 2, 3, 4, 2**32 - 1, 2**31, rng.getrandbits(32)], k=32)
        cpu.context_restore(self.initial)
        cpu.mem_write(_SCRATCH, b"".join(v.to_bytes(4, "little") for v in values[-_SCRATCH_SIZE // 4 :]))
        for register, value in {
            **dict(zip(_CORE, values, strict=False)),
            arm_const.UC_ARM_REG_D0: values[13] << 32 | values[14],
            _CORE[4]: _SCRATCH,
            _CORE[5]: _FUEL,
            arm_const.UC_ARM_REG_SP: _STACK,
            arm_const.UC_ARM_REG_LR: _RETURN | self.thumb,
        }.items():
            cpu.reg_write(register, value)
        try:
            cpu.emu_start(self.addresses[function.name] | self.thumb, _RETURN, count=_MOST_STEPS)
        except unicorn.UcError as error:
            return str(error)
        if cpu.reg_read(arm_const.UC_ARM_REG_PC) != _RETURN:
            return None
        results = [
            cpu.reg_read(register) for register in (*_CORE[: function.results], arm_const.UC_ARM_REG_SP)
        ]
        return results, cpu.mem_read(_SCRATCH, _SCRATCH_SIZE).hex()
