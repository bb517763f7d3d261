"""Random functions in one of the dialects, as they stand just before if-conversion."""

import random
from graphlib import CycleError, TopologicalSorter

from .arm import Function
from .flags import Block, Liveness
from .graphs import Exit, random_graph

_PAIRS = {"d0": ("r0", "r1")}


def random_function(seed, dialect):
    """Its `results` is 0 if it is not fit to run."""
    return _Writer(random.Random(seed), dialect).function(f"f{seed}")


def _ends(nodes):
    """Whether every cycle spends fuel."""
    try:
        TopologicalSorter({node: node.targets[node.counted :] for node in nodes}).prepare()
    except CycleError:
        return False
    return True


class _Writer:
    def __init__(self, rng, dialect):
        self.rng, self.dialect, self.nodes = rng, dialect, random_graph(rng)
        for node in () if dialect.chains_branches else self.nodes:
            del node.targets[1 : None if node.exit is Exit.LEAVE else -1]
        parts = {part: (part,) for whole in dialect.condition_registers.values() for part in whole}
        plain = {reg: (reg,) for reg in (*dialect.data, *dialect.others)}
        self.liveness = Liveness(plain | parts | dialect.condition_registers | _PAIRS)
        self.runs = _ends(self.nodes) and rng.random() < 0.8
        self.templates = dialect.instructions | ({} if self.runs else dialect.unrunnable)
        self.branches = [branch for pair in rng.choices(dialect.branches, k=2) for branch in pair]
        self.favourites = [self.fill(self.pick(self.templates)) for _ in range(4)]
        self.exits, self.setup, self.counted = dialect.exits, [], None
        counted = [node for node in self.nodes if node.counted and len(node.targets) == 2]
        if dialect.counted_loop and sum(node.counted for node in self.nodes) == len(counted) == 1:
            if (start := self.nodes.index(counted[0].targets[0])) and rng.random() < 0.7:
                self.counted, self.setup = counted[0], [self.fill(dialect.counted_loop[0], start)]
        if dialect.indirect_exit and not self.counted and rng.random() < 0.4:
            self.setup, self.exits = [dialect.indirect_exit[0]], self.exits | {dialect.indirect_exit[1]: 4}

    def pick(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def fill(self, template, place=None, **fixed):
        rng, registers = self.rng, list(self.dialect.condition_registers)
        fields = {name: f"${rng.choice(self.dialect.data)}" for name in "dab"}
        fields |= {"n": rng.randrange(4), "offset": 8 * rng.randrange(4), "to": f"%bb.{place}"}
        fields["p"] = f"${registers[0] if rng.random() < 0.8 else registers[-1]}"
        return template.format(**fields | fixed)

    def body(self, model):
        rng = self.rng
        own = [
            rng.choice(self.favourites) if rng.random() < 0.4 else self.fill(self.pick(self.templates))
            for _ in range(rng.choice([0, 0, 0, 1, 1, 1, 2, 3]))
        ]
        prefix = model[: rng.choice([0, 0, 0, 1, 2])]
        return prefix + own + model[len(prefix) :][::-1][: rng.choice([0, 0, 1, 2, 4])][::-1]

    def ending(self, node, place, places):
        rng, dialect = self.rng, self.dialect
        tested = places if node.exit is Exit.LEAVE else places[:-1]
        if node is self.counted:
            yield self.fill(dialect.counted_loop[1], tested.pop(0))
        elif node.counted and tested:
            yield from (self.fill(template, tested[0]) for template in dialect.spend_fuel)
            tested = tested[1:]
        elif (tested or node.exit is Exit.LEAVE_OR_GO) and rng.random() < 0.7:
            yield self.fill(rng.choice(dialect.comparisons))
        yield from (self.fill(rng.choice(self.branches), target) for target in tested)
        if node.exit is Exit.LEAVE_OR_GO:
            yield self.fill(dialect.conditional_exit)
        if node.exit is Exit.LEAVE:
            yield self.pick(self.exits)
        elif places[-1] != place + 1 or rng.random() < 0.15:
            yield self.fill(dialect.jump, places[-1])

    def blocks(self):
        nodes, bodies = self.nodes, {}
        blocks = [Block([]) for _ in nodes]
        for place, (node, block) in enumerate(zip(nodes, blocks, strict=True)):
            bodies[node] = self.body(bodies.get(node.twin) or self.rng.choice([[], *bodies.values()]))
            places = [nodes.index(target) for target in node.targets]
            block.instrs = [*bodies[node], *self.ending(node, place, places[:])]
            block.succs = [blocks[target] for target in dict.fromkeys(places)]
            self.rng.shuffle(block.succs)
        blocks[0].instrs[:0] = self.setup
        return blocks

    def definitions(self, live, registers):
        dialect = self.dialect
        yield from (dialect.zero.format(d=f"${reg}") for reg in registers if reg in live)
        for reg, parts in dialect.condition_registers.items():
            if not live.isdisjoint(parts):
                yield self.fill(dialect.comparisons[0], p=f"${reg}", a=f"${dialect.data[0]}")

    def define_what_is_read(self, blocks):
        """After each call, and on entry."""
        data, liveness = self.dialect.data, self.liveness
        liveness.solve(blocks)
        for block in blocks:
            for index, live in list(liveness.after_each(block)):
                if "csr" in block.instrs[index] and block.instrs[index] in self.dialect.unrunnable:
                    block.instrs[index + 1 : index + 1] = self.definitions(
                        live, (*data[1:], *self.dialect.others)
                    )
        liveness.solve(blocks)
        blocks[0].instrs[:0] = self.definitions(blocks[0].live_in, data[2:])
        liveness.solve(blocks)

    def lines(self, blocks):
        rng, kills = self.rng, self.rng.random() < 0.8
        for place, block in enumerate(blocks):
            named = any(f"%bb.{place}," in instr for instr in self.setup)
            yield f"  bb.{place}{' (machine-block-address-taken)' * named}:"
            if block.succs:
                edges = (f"%bb.{blocks.index(s)}({rng.choice([1, 1, 2, 7, 31])})" for s in block.succs)
                yield f"    successors: {', '.join(edges)}"
            if live_ins := self.liveness.outermost(block.live_in):
                yield f"    liveins: {', '.join(f'${reg}' for reg in live_ins)}"
            after = dict(self.liveness.after_each(block))
            for index, instr in enumerate(block.instrs):
                yield f"    {self.liveness.flagged(instr, after[index], kills)}"

    def function(self, name):
        blocks = self.blocks()
        self.define_what_is_read(blocks)
        header = ["---", f"name: {name}", "tracksRegLiveness: true", "isSSA: false", "body: |"]
        size = self.rng.choice(["", "", "", "", " optsize", " minsize optsize"])
        declaration = f"define void @{name}() nounwind{size} {{ ret void }}"
        document = "\n".join([*header, *self.lines(blocks), "...\n"])
        return Function(name, declaration, document, int(self.runs))
