"""`make mutants`: holds the validator to what unicorn does with mutated conversions.

Each case is a random function with triangles and diamonds, and the same function with predicates or selects
in their place, in which one thing is then changed. Where the validator says `equivalent`, both must give the
same on random inputs. Where it says `differs`, they must not on its witness.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random

import unicorn
from unicorn import arm64_const, arm_const, x86_const

from mirls.passes.validation.execution import HEAP, MAPPED
from mirls.server.explain.validation import validate_files
from tests.agreement.corpus import output_of
from tests.execution.emulator import NM, OBJCOPY
from tests.execution.mutant_dialects import DIALECTS, NUMBERS
from tests.support.llc import llc_bytes
from tests.support.mir import snapshot_of

_CODE, _CODE_SIZE, _STACK = MAPPED.start, 0x100000, 0x7000_0000
_RETURN, _CELLS = _CODE + _CODE_SIZE - 16, HEAP.start + 0x1000
_ALWAYS, _INPUTS, _BATCH, _A_BACK_END = 14, 24, 100, 1300
_BRANCHES = ("EQ", "NE", "LT", "GE", "LTU", "GEU")
_EDGES = (
    0,
    0,
    1,
    1,
    2,
    3,
    7,
    8,
    127,
    128,
    255,
    256,
    -1,
    -2,
    2**31,
    2**31 - 1,
    2**32,
    2**63,
    0x7FC00000,
    0x7FF8 << 48,
)
# The validator's bit for each flag, and the processor's.
_FLAGS = {
    "$cpsr": (arm_const.UC_ARM_REG_APSR_NZCV, (28, 29, 30, 31)),
    "$nzcv": (arm64_const.UC_ARM64_REG_NZCV, (28, 29, 30, 31)),
    "$eflags": (x86_const.UC_X86_REG_EFLAGS, (11, 0, 6, 7, 2)),
}
_FLAGS_OF = {unicorn.UC_ARCH_ARM: "$cpsr", unicorn.UC_ARCH_ARM64: "$nzcv", unicorn.UC_ARCH_X86: "$eflags"}


class Generator:
    """An instruction is a template and its fields."""

    def __init__(self, dialect, random):
        self.dialect, self.random = dialect, random
        data = dialect.data[:-1]
        self.choices = NUMBERS | dict.fromkeys("dabxy", data) | {"c": dialect.conditions}

    def instruction(self, templates, **fixed):
        fields = {name: self.random.choice(choices) for name, choices in self.choices.items()}
        return self.random.choice(templates), fields | {"p": _ALWAYS} | fixed

    def some(self, templates, least, most, **fixed):
        return [self.instruction(templates, **fixed) for _ in range(self.random.randint(least, most))]

    def conversion(self):
        dialect, before, after = self.dialect, [], []
        for region in range(self.random.randint(1, 2)):
            prelude = self.some(dialect.plain + dialect.others, 0, 2)
            compare = self.some(dialect.compares, 1, 1) if dialect.compares else []
            compare += self.some(dialect.others, 0, 1) if dialect.compares else []
            _, test = self.instruction([""])
            written = {"d": test["d"]} if dialect.select else {}
            arms = [self.some(dialect.plain, 1, 2, **written), self.some(dialect.plain, 0, 1, **written)]
            first = 3 * region + 1
            before += [*prelude, *compare, (dialect.branch, test | {"c": test["c"] ^ 1, "to": first + 1})]
            before += [(f"bb.{first}:", {}), *arms[0], (dialect.jump, {"to": first + 2})]
            before += [(f"bb.{first + 1}:", {}), *arms[1], (f"bb.{first + 2}:", {})]
            after += prelude + self._converted(compare, test, arms)
        return before, after

    def _converted(self, compare, test, arms):
        dialect, temporary = self.dialect, self.dialect.data[-1]
        if not dialect.select:
            return compare + [
                (text, fields | {"p": test["c"] ^ side}) for side in (0, 1) for text, fields in arms[side]
            ]
        # The first arm is speculated into the temporary. The second runs in place, and may spoil the test.
        renamed = [
            (text, {k: temporary if k in "dab" and v == test["d"] else v for k, v in fields.items()})
            for text, fields in arms[0]
        ]
        speculated = [(dialect.copy, {"d": temporary, "a": test["d"]}), *renamed]
        return [*speculated, *compare, *arms[1], (dialect.select, test | {"a": temporary})]

    def mutated(self, code):
        code, random = list(code), self.random
        index = random.randrange(len(code))
        text, fields = code[index]
        names = [name for name in (*self.choices, "p") if f"{{{name}}}" in text]
        kind = random.choice(["field"] * 3 * bool(names) + ["opcode", "drop", "swap", "swap", "repeat"])
        if kind == "field":
            name = random.choice(names)
            choices = self.choices.get(name) or (*self.dialect.conditions, _ALWAYS, _ALWAYS)
            code[index] = text, fields | {name: random.choice([c for c in choices if c != fields[name]])}
        elif kind == "opcode":
            groups = self.dialect.plain, self.dialect.compares, self.dialect.others
            other, spare = self.instruction(next((g for g in groups if text in g), groups[0]))
            code[index] = other, spare | fields
        elif kind == "swap":
            code[index : index + 2] = code[index : index + 2][::-1]
        else:
            code[index : index + 1] = [code[index]] * 2 * (kind == "repeat")
        return code

    def function(self, name, code):
        lines = []
        for text, fields in [("bb.0:", {}), *code, (self.dialect.leave, {})]:
            predicate = fields.get("p", _ALWAYS)
            spelled = {"p": f"{predicate}, {'$noreg' if predicate == _ALWAYS else '$cpsr'}"}
            spelled["name"] = _BRANCHES[fields.get("c", 0) % len(_BRANCHES)]
            lines += text.format(**fields | spelled).split("; ")
        body = "".join(f"{'  ' if line.startswith('bb.') else '    '}{line}\n" for line in lines)
        return f"---\nname: {name}\nbody: |\n{body}...\n"


class Machine:
    """Runs the functions of a module, which llc only assembles."""

    def __init__(self, dialect, text):
        # Without live-ins, llc would take the flags for dead and narrow instructions into ones that set them.
        wide = (f"-t2-reduce-limit{kind}=0" for kind in ("", 2, 3))
        late = "-O0", "-start-after=postrapseudos", *wide, "-filetype=obj"
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch, "f.o").write_bytes(llc_bytes(text, [*dialect.arguments, *late]))
            output_of(OBJCOPY, "-O", "binary", "-j", ".text", "f.o", "f.bin", cwd=scratch)
            symbols = [
                line.split() for line in output_of(NM, "--defined-only", "f.o", cwd=scratch).splitlines()
            ]
            image = Path(scratch, "f.bin").read_bytes()
        self.dialect, self.thumb = dialect, dialect.machine == (unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB)
        self.addresses = {name: _CODE + int(address, 16) for address, _, name in symbols}
        self.cpu = cpu = unicorn.Uc(*dialect.machine)
        for start, size in ((_CODE, _CODE_SIZE), (HEAP.start, len(HEAP)), (_STACK - 0x1000, 0x2000)):
            cpu.mem_map(start, size)
        cpu.mem_write(_CODE, image)
        # A store through a random index could otherwise change the code of a later run.
        cpu.mem_protect(_CODE, _CODE_SIZE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        cpu.mem_write(_STACK, _RETURN.to_bytes(8, "little"))
        if dialect.machine[0] == unicorn.UC_ARCH_ARM:
            cpu.reg_write(arm_const.UC_ARM_REG_FPEXC, 1 << 30)
        self.initial, self.overwritten = cpu.context_save(), {}
        cpu.hook_add(unicorn.UC_HOOK_MEM_WRITE, self._remember, begin=HEAP.start, end=HEAP.stop - 1)

    def _remember(self, cpu, _, address, size, *__):
        for offset, byte in enumerate(cpu.mem_read(address, size)):
            self.overwritten.setdefault(address + offset, byte)

    def inputs(self, random):
        """Registers and memory, mostly at the edges where conditions turn."""

        def number():
            return (random.choice(_EDGES) if random.random() < 0.8 else random.getrandbits(64)) % 2**64

        cells = b"".join(number().to_bytes(8, "little") for _ in range(4))
        registers = {name: number() for name in self.dialect.registers} | {self.dialect.pointer: _CELLS}
        if flags := _FLAGS_OF.get(self.dialect.machine[0]):
            registers[flags] = random.getrandbits(5)
        return registers, dict(enumerate(cells, _CELLS))

    def given(self, witness, random):
        """The witness's values, and random ones for all that it leaves open."""
        registers, memory = self.inputs(random)
        numbers = {self.dialect.registers.get(name, name) for name in witness.registers}
        rest = {
            name: v for name, v in registers.items() if self.dialect.registers.get(name, name) not in numbers
        }
        return rest | witness.registers, memory | witness.memory

    def run(self, name, registers, memory):
        """What the function returns and changes in memory, or None if it traps."""
        cpu, dialect = self.cpu, self.dialect
        cpu.context_restore(self.initial)
        for address, byte in memory.items():
            cpu.mem_write(address, bytes([byte]))
        for register, value in registers.items():
            if register in _FLAGS:
                number, places = _FLAGS[register]
                cpu.reg_write(number, sum((value >> i & 1) << place for i, place in enumerate(places)))
            elif register in dialect.registers:
                number, bits = dialect.registers[register]
                cpu.reg_write(number, value % 2**bits)
        cpu.reg_write(dialect.stack_pointer, _STACK)
        if dialect.link:
            cpu.reg_write(dialect.link, _RETURN | self.thumb)
        try:
            cpu.emu_start(self.addresses[name] | self.thumb, _RETURN)
            returned = [
                word.strip(",") for word in dialect.leave.split() if word.strip(",") in dialect.registers
            ]
            results = [cpu.reg_read(dialect.registers[register][0]) for register in returned]
        except unicorn.UcError:
            results = None
        final = {address: cpu.mem_read(address, 1)[0] for address in self.overwritten}
        changed = {address: byte for address, byte in final.items() if byte != self.overwritten[address]}
        for address in (*self.overwritten, *memory):
            cpu.mem_write(address, b"\0")
        self.overwritten.clear()
        return results and (results, changed)


def _complaint(machine, name, found, random):
    if found.status == "differs":
        given = machine.given(found.witness, random)
        old, new = (machine.run(f"{name}_{side}", *given) for side in ("before", "after"))
        return None if old and old != new else f"the witness {found.witness} gives {old} and {new}"
    for _ in range(_INPUTS if found.status == "equivalent" else 0):
        given = machine.inputs(random)
        if (old := machine.run(f"{name}_before", *given)) and old != (
            new := machine.run(f"{name}_after", *given)
        ):
            return f"{given} gives {old} and {new}"
    return None


def fuzz(target, seeds):
    """How many mutants got each status, and an account of each that unicorn contradicts."""
    dialect, cases = DIALECTS[target], {}
    for seed in seeds:
        generator = Generator(dialect, Random(f"{target} {seed}"))
        before, after = generator.conversion()
        cases[f"f{seed}"] = {"before": before, "after": generator.mutated(after)}
    texts = {
        side: "".join(generator.function(name, case[side]) for name, case in cases.items())
        for side in ("before", "after")
    }
    both = (
        generator.function(f"{name}_{side}", code)
        for name, case in cases.items()
        for side, code in case.items()
    )
    machine, statuses, complaints = Machine(dialect, "".join(both)), Counter(), []
    header = f"# RUN: llc {' '.join(dialect.arguments)}\n"
    for name, found, *_ in validate_files(*(snapshot_of(header + text) for text in texts.values())):
        statuses[str(found.status)] += 1
        complaint = (
            "mirls cannot read it"
            if "is broken" in found.message
            else _complaint(machine, name, found, Random(name))
        )
        if complaint:
            code = "".join(generator.function(side, code) for side, code in cases[name].items())
            complaints.append(f"{target} {name}: {found.status}: {found.message}\nBut {complaint}\n{code}")
    return statuses, complaints


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.execution.mutants", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(DIALECTS))
    parser.add_argument(
        "--count", type=int, help=f"of mutants for each target (default: {_A_BACK_END} for each back end)"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the first")
    args, failed = parser.parse_args(), False
    for target in args.targets or DIALECTS:
        sharing = sum(other.machine[0] == DIALECTS[target].machine[0] for other in DIALECTS.values())
        total, seeds = Counter(), range(args.seed, args.seed + (args.count or _A_BACK_END // sharing))
        for start in range(0, len(seeds), _BATCH):
            statuses, complaints = fuzz(target, seeds[start : start + _BATCH])
            total += statuses + Counter(contradicted=len(complaints))
            print(*complaints, sep="\n", end="", flush=True)
        print(
            f"{target}: {', '.join(f'{count} {word}' for word, count in sorted(total.items()))}", flush=True
        )
        failed |= bool(total["contradicted"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
