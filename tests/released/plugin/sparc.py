"""As the manual of 49e06c8 prints it. It must never change."""

from pathlib import Path

from mirls import api

CONDITIONS = "n e le l leu cs neg vs a ne g ge gu cc pos vc".split()


class SparcHooks(api.PredicationHooks, api.SelectHooks):
    pipeline = api.Pipeline(ssa=("early-ifcvt",), allocated=("if-converter",))
    wording = Path(__file__).with_name("wording.toml")

    def analyze_branch(self, block, modify=False):
        ending = block.terminators()
        if [mi.opcode for mi in ending] not in ([], ["BA"], ["BCOND"], ["BCOND", "BA"]):
            return None
        branches = api.Branches(*(self.function.blocks[mi.operands[0].value] for mi in ending))
        if ending and ending[0].opcode == "BCOND":
            return branches._replace(condition=api.Condition(ending[0].operands[1:2], line=ending[0].line))
        return branches

    def remove_branch(self, block):
        before, block.instrs = block.instrs, [mi for mi in block.instrs if mi.opcode not in ("BCOND", "BA")]
        return len(before) - len(block.instrs)

    def insert_branch(self, block, branches, location=None):
        taken, other, condition = branches
        if condition:
            operands = api.block_ref(taken.id), *condition.operands
            block.instrs.append(self.build("BCOND", operands, location, condition.line))
        if always := other if condition else taken:
            block.instrs.append(self.build("BA", [api.block_ref(always.id)], location))

    def reverse(self, condition):
        return condition._replace(operands=(api.immediate(condition.operands[0].value ^ 8),))

    def spell(self, condition):
        return CONDITIONS[condition.operands[0].value]

    def is_predicated(self, mi):
        return mi.opcode.startswith("MOVICC")

    def why_unpredicable(self, mi):
        is_move = mi.opcode == "ORrr" and mi.operands[1].reg == "$g0"
        return None if is_move else api.generic_rule(mi, otherwise="sparc-not-a-move")

    def predicate(self, mi, condition):
        result, _, source = mi.operands[:3]
        operands = result, source, api.register(result.reg), *condition.operands
        return self.rebuild(mi, "MOVICCrr", operands, [api.register("$icc", api.IMPLICIT)])

    def clobbers_predicate(self, mi, skip_dead):
        return any(op.is_def and op.reg == "$icc" for op in mi.operands)

    def weigh(self, head, arms, probability):
        terms = tuple(api.Term("arm", arm.cycles, arm.block) for arm in arms)
        cycles = sum(arm.cycles for arm in arms)
        cost = api.Cost("cycles", cycles, 2, terms, (api.Term("sparc-branch", 2),), tuple(arms))
        return api.Profit(api.Reason("sparc-too-slow", cycles=cycles) if cycles > 2 else None, cost)

    def select_cycles(self, select, values):
        return api.SelectCycles(condition=1, true=1, false=1)

    def build_select(self, select, values):
        inputs = api.register(select.true), api.register(select.false)
        return [self.build("MOVICCrr", (values.defining(select.result), *inputs, *select.condition.operands))]
