"""Random ARM and Thumb2 functions, as they stand just before if-conversion.

$r4 points at scratch memory, $r5 holds the fuel that loops spend, and `ext` may be called.
"""

import random
from typing import NamedTuple

from .flags import Block, Liveness
from .graphs import Exit, random_graph

_AL = "14, $noreg"
_DATA = ["$r0", "$r1", "$r2", "$r6"]
_SAVED = ["$r4", "$r5", "$r6", "$lr"]
_CALL_CLOBBERS = ["r1", "r2", "s0", "s1", "cpsr"]
_TRACKED = ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r12", "cpsr", "s0", "s1"]
_LIVENESS = Liveness({**{reg: (reg,) for reg in _TRACKED}, "d0": ("s0", "s1")})
_CALL = "&ext, csr_aapcs, implicit-def dead $lr, implicit $sp, implicit $r0, implicit $r4, implicit-def $r0"
_MEMORY = ["", "", " :: (%s (s32))", " :: (volatile %s (s32))"]

# By weight. {t} is the Thumb2 prefix, {d} {a} {b} are registers, {n} a number and {c} a condition.
_BOTH = {
    "{d} = {t}MOVi {n}, {al}, $noreg": 6,
    "{d} = {t}ADDri {a}, {n}, {al}, $noreg": 8,
    "{d} = {t}EORrr {a}, {b}, {al}, $noreg": 4,
    "{d} = {t}SUBrr {a}, {b}, {al}, def $cpsr": 1,
    "{d} = {t}ADCri {a}, {n}, {al}, $noreg, implicit $cpsr, implicit-def $cpsr": 0.3,
    "{d} = {t}MOVi {n}, {c}, $cpsr, $noreg, implicit {d}": 0.5,
    "{d} = {t}ANDri {undef}{a}, 0, {al}, $noreg": 1,
    "{t}CMPri {a}, {n}, {al}, implicit-def $cpsr": 0.5,
    "{d} = {t}LDRi12 $r4, {offset}, {al}{load}": 3,
    "{t}STRi12 {a}, $r4, {offset}, {al}{store}": 5,
    "{t}STMIA $r4, {al}, $r0, $r1, $r6": 0.3,
    "{t}LDMIA $r4, {al}, def $r1, def $r2": 0.3,
    "$s1 = VMOVSR {a}, {al}": 0.5,
    "{d} = VMOVRS $s0, {al}": 0.5,
    "$d0 = VMOVDRR {a}, {b}, {al}": 0.4,
    "VSTRD $d0, $r4, 8, {al}": 0.4,
    "$d0 = VORRd $d0, $d0, {al}": 0.2,
    'INLINEASM &"", 1': 0.5,
}
_THUMB = {
    "{d}, $cpsr = tADDi8 {d}, {n}, {al}": 3,
    "{d}, $cpsr = tMOVi8 {n}, {al}": 2,
    "{d} = tMOVr {a}, {al}": 3,
    "{d} = t2MUL {a}, {b}, {al}": 1,
    "tSTRi {a}, $r4, {n}, {al}{store}": 2,
}
_ARM = {"{d} = MOVr {a}, {al}, $noreg": 3, "{d} = MUL {a}, {b}, {al}, $noreg": 1}

_VARIABLE = "!0, !DIExpression(), debug-location !4"
_METADATA = """\
  !keep = !{!0, !4}
  !0 = !DILocalVariable(name: "x", scope: !1)
  !1 = distinct !DISubprogram(name: "f", spFlags: DISPFlagDefinition, unit: !2)
  !2 = distinct !DICompileUnit(language: DW_LANG_C99, file: !3)
  !3 = !DIFile(filename: "f.c", directory: "/")
  !4 = !DILocation(line: 1, scope: !1)
  !llvm.module.flags = !{!5}
  !5 = !{i32 2, !"Debug Info Version", i32 3}
  !llvm.dbg.cu = !{!2}
"""


class Variant(NamedTuple):
    triple: str
    cpu: str
    options: tuple[str, ...] = ()

    @property
    def thumb(self):
        return self.triple.startswith("thumb")

    @property
    def arguments(self):
        return [f"-mtriple={self.triple}-none-eabihf", f"-mcpu={self.cpu}", "-mattr=+neon", *self.options]

    def __str__(self):
        return " ".join((self.triple, self.cpu, *self.options))


VARIANTS = [
    Variant("thumbv7a", "cortex-a8"),
    Variant("armv7a", "cortex-a9"),
    Variant("thumbv7em", "cortex-m4"),
    Variant("thumbv7a", "swift"),
    Variant("armv8a", "cortex-a57"),
    Variant("thumbv8a", "cortex-a53", ("-arm-restrict-it",)),
    Variant("thumbv7em", "cortex-m7"),
    Variant("armv7a", "swift"),
    Variant("thumbv8m.main", "cortex-m33"),
    Variant("thumbv8r", "cortex-r52"),
]


class Function(NamedTuple):
    name: str
    declaration: str
    document: str
    results: int
    """How many registers it returns."""


def module(functions):
    declarations = "".join(f"  {function.declaration}\n" for function in functions)
    return f"--- |\n{declarations}{_METADATA}...\n" + "".join(function.document for function in functions)


def random_function(seed, variant):
    return _Writer(random.Random(seed), variant.thumb).function(f"f{seed}")


class _Writer:
    def __init__(self, rng, thumb):
        self.rng, self.thumb, self.t = rng, thumb, "t2" * thumb
        self.framed, self.debug = rng.random() < 0.3, rng.random() < 0.25
        self.tables = []
        self.results = rng.choice(["implicit $r0", "implicit $r0, implicit $r1"])
        # Few conditions and instructions, so that they often repeat, imply or oppose each other.
        self.conditions = [code ^ flip for code in rng.sample(range(14), 2) for flip in (0, 1)]
        self.templates = _BOTH | (_THUMB if thumb else _ARM)
        if self.framed:
            self.templates |= {
                f"tBL {_AL}, {_CALL}" if thumb else f"BL_pred {_CALL}".replace(",", f", {_AL},", 1): 4
            }
        self.favourites = [self.choose() for _ in range(4)]
        self.comparisons = [self.comparison() for _ in range(2)]

    def choose(self):
        rng = self.rng
        (template,) = rng.choices(list(self.templates), list(self.templates.values()))
        d, a, b = rng.choices(_DATA, k=3)
        fields = {"n": rng.randrange(8), "offset": 4 * rng.randrange(8), "c": rng.choice(self.conditions)}
        kept = {name: f"{{{name}}}" for name in ("undef", "load", "store")}
        return template.format(t=self.t, al=_AL, d=d, a=a, b=b, **fields, **kept)

    def comparison(self):
        opcode = self.rng.choice(["t2CMPri", "tCMPi8"]) if self.thumb else "CMPri"
        return (
            f"{opcode} {self.rng.choice(_DATA)}, {self.rng.choice([0, 0, 1, 3])}, {_AL}, implicit-def $cpsr"
        )

    def body(self, model):
        """Templates that still leave open what may differ between identical instructions."""
        rng = self.rng
        count = rng.choice([0, 1, 1, 1, 1, 2, 2, 3, 5])
        own = [rng.choice(self.favourites) if rng.random() < 0.4 else self.choose() for _ in range(count)]
        prefix = model[: rng.choice([0, 0, 1, 2])]
        suffix = model[len(prefix) :][::-1][: rng.choice([0, 0, 1, 2, 4])][::-1]
        return prefix + own + suffix

    def finished(self, templates):
        rng = self.rng
        for template in templates:
            load, store = (rng.choice(_MEMORY).replace("%s", verb) for verb in ("load", "store"))
            yield template.format(undef=rng.choice(["", "undef "]), load=load, store=store)

    def leave(self, condition=_AL):
        if self.framed:
            opcode = "tPOP_RET" if self.thumb else "$sp = LDMIA_RET $sp,"
            return f"{opcode} {condition}, def $r4, def $r5, def $r6, def $pc, {self.results}"
        if condition == _AL and self.rng.random() < 0.15:
            jump = f"tTAILJMPdND &ext, {_AL}" if self.thumb else "TAILJMPd &ext"
            if "r1" not in self.results:
                return f"{jump}, implicit $sp, implicit $r0, implicit $r4"
        return f"{'t' * self.thumb}BX_RET {condition}, {self.results}"

    def switch(self, places):
        table, index = f"%jump-table.{len(self.tables)}", self.rng.choice(_DATA)
        self.tables.append(places)
        yield f"$r3 = {self.t}ANDri {index}, 3, {_AL}, $noreg"
        yield f"$r12 = {self.t}LEApcrelJT {table}, {_AL}"
        if self.thumb:
            yield from (f"$r12 = t2ADDrs $r12, $r3, 18, {_AL}, $noreg", f"t2BR_JT $r12, $r3, {table}")
        else:
            yield from (f"$r12 = LDRrs $r12, $r3, 16386, {_AL}", f"BR_JTr $r12, {table}")

    def ending(self, node, place, places):
        rng = self.rng
        if node.exit is Exit.SWITCH:
            yield from self.switch(places)
            return
        tested = places if node.exit is Exit.LEAVE else places[:-1]
        if node.counted:
            yield f"$r5 = {self.t}SUBri $r5, 1, {_AL}, def $cpsr"
        elif (tested or node.exit is Exit.LEAVE_OR_GO) and rng.random() < 0.8:
            yield rng.choice(self.comparisons)
        for target in tested:
            yield f"{self.t}Bcc %bb.{target}, {12 if node.counted else rng.choice(self.conditions)}, $cpsr"
        if node.exit is Exit.LEAVE_OR_GO:
            yield self.leave(f"{rng.choice(self.conditions)}, $cpsr")
        if node.exit is Exit.LEAVE:
            yield self.leave()
        elif places[-1] != place + 1 or rng.random() < 0.15:
            yield f"t2B %bb.{places[-1]}, {_AL}" if self.thumb else f"B %bb.{places[-1]}"

    def blocks(self):
        nodes, bodies = random_graph(self.rng), {}
        blocks = [Block([]) for _ in nodes]
        for place, (node, block) in enumerate(zip(nodes, blocks, strict=True)):
            model = bodies.get(node.twin) or self.rng.choice([[], *bodies.values()])
            bodies[node] = self.body(model)
            places = [nodes.index(target) for target in node.targets]
            block.instrs = [*self.finished(bodies[node]), *self.ending(node, place, places)]
            block.succs = [blocks[target] for target in dict.fromkeys(places)]
            self.rng.shuffle(block.succs)
        return blocks

    def definitions(self, units):
        if "cpsr" in units:
            yield f"{self.t}CMPri $r0, 2, {_AL}, implicit-def $cpsr"
        for unit in sorted(units - {"cpsr"}):
            yield f"${unit} = " + (f"VMOVSR $r0, {_AL}" if "s" in unit else f"{self.t}MOVi 1, {_AL}, $noreg")

    def define_what_is_read(self, blocks):
        """After each call; and the flags on entry and after `movs`, which sets only some of them."""
        _LIVENESS.solve(blocks)
        for block in blocks:
            for index, live in list(_LIVENESS.after_each(block)):
                if "csr_aapcs" in block.instrs[index]:
                    block.instrs[index + 1 : index + 1] = self.definitions(live.intersection(_CALL_CLOBBERS))
                elif "tMOVi8" in block.instrs[index]:
                    block.instrs[index + 1 : index + 1] = self.definitions(live & {"cpsr"})
        _LIVENESS.solve(blocks)
        blocks[0].instrs[:0] = self.definitions(blocks[0].live_in & {"cpsr"})
        if self.framed:
            opcode = "frame-setup tPUSH" if self.thumb else "$sp = frame-setup STMDB_UPD $sp,"
            implicit = ", implicit-def $sp, implicit $sp" * self.thumb
            blocks[0].instrs.insert(0, f"{opcode} {_AL}, {', '.join(_SAVED)}{implicit}")
        _LIVENESS.solve(blocks)

    def lines(self, blocks):
        rng, kills = self.rng, self.rng.random() < 0.8
        for place, block in enumerate(blocks):
            yield f"  bb.{place}:"
            weights = [rng.choice([1, 1, 1, 2, 3, 5, 31, 2000]) for _ in block.succs]
            edges = (f"%bb.{blocks.index(s)}({w})" for s, w in zip(block.succs, weights, strict=True))
            if block.succs:
                yield f"    successors: {', '.join(edges)}"
            live_ins = _LIVENESS.outermost(block.live_in) + ["lr"] * (self.framed and not place)
            if live_ins:
                yield f"    liveins: {', '.join(f'${reg}' for reg in rng.sample(live_ins, len(live_ins)))}"
            after, ended = dict(_LIVENESS.after_each(block)), False
            for index, instr in enumerate(block.instrs):
                if self.debug and not ended and rng.random() < 0.3:
                    yield f"    DBG_VALUE {rng.choice(_DATA[:2])}, $noreg, {_VARIABLE}"
                ended |= "%bb." in instr or "_RET" in instr
                # Nothing dies in a conditional return, as control may go on.
                passes_on = "_RET" in instr and "$cpsr" in instr
                yield f"    {instr if passes_on else _LIVENESS.flagged(instr, after[index], kills)}"

    def header(self, name):
        yield from ("---", f"name: {name}", "tracksRegLiveness: true")
        if self.rng.random() < 0.7:
            yield "isSSA: false"
        if self.framed:
            yield from ("frameInfo: { stackSize: 16, adjustsStack: true, hasCalls: true }", "stack:")
            for slot, reg in enumerate(_SAVED):
                saved = f"callee-saved-register: '{reg}', callee-saved-restored: {str(reg != '$lr').lower()}"
                yield f"  - {{ id: {slot}, type: spill-slot, offset: {4 * slot - 16}, size: 4, {saved} }}"
        if self.tables:
            yield from ("jumpTable:", "  kind: inline", "  entries:")
            for index, places in enumerate(self.tables):
                yield f"    - {{ id: {index}, blocks: {[f'%bb.{place}' for place in places]} }}"

    def function(self, name):
        blocks = self.blocks()
        self.define_what_is_read(blocks)
        size = self.rng.choice(["", "", "", "", " optsize", " minsize optsize"])
        lines = [*self.header(name), "body: |", *self.lines(blocks), "..."]
        declaration = f"define void @{name}() nounwind{size} {{ ret void }}"
        return Function(name, declaration, "\n".join(lines) + "\n", self.results.count("$"))
