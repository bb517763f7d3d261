import pytest

from mirls.ir.target import hexagon_maps, mcid
from mirls.ir.target.backend import backend_for, triple_for_march
from mirls.ir.target.subtarget import make_subtarget
from mirls.ir.target.tables import load

ARM = backend_for("arm")


def test_flag_constants_are_llvms():
    ours = {name.replace("_", ""): bit for name, bit in vars(mcid).items() if name.isupper()}
    assert ours == {name.upper(): 1 << position for name, position in load("index")["flags"].items()}
    assert max(ours.values()) < 1 << 48


@pytest.mark.parametrize("march", sorted(load("index")["marches"]))
def test_every_architecture_of_llc_loads(march):
    backend = make_subtarget(triple_for_march(march)).backend
    assert backend.instr("PHI").number == 0
    assert backend.instr(backend.opcodes[-1]).number == len(backend.opcodes) - 1
    assert backend.registers.numbers["$noreg"] == 0
    assert backend.registers.classes


def test_descriptor():
    add = ARM.instr("t2ADDri")
    assert (add.size, add.num_defs, add.predicate_index) == (4, 1, 3)
    assert add.flags & mcid.PREDICABLE
    assert [op.reg_class for op in add.operands] == ["rgpr", "gprnopc", None, None, "ccr", "ccr"]
    assert add.operands[5].is_optional_def
    assert add is ARM.instr("t2ADDri")
    assert ARM.instr("t2addri") is None


def test_operand_constraints_and_implicit_registers():
    assert ARM.instr("t2MOVTi16").operands[1].tied_to == 0
    assert ARM.instr("t2STREX").operands[0].early_clobber
    assert (ARM.instr("tBL").implicit_uses, ARM.instr("tBL").implicit_defs) == (("$sp",), ("$lr",))


def test_predicate_index_of_an_unpredicable_opcode():
    half = ARM.instr("VADDH")
    assert (half.flags & mcid.PREDICABLE, half.predicate_index) == (0, 3)
    assert ARM.instr("COPY").predicate_index is None


def test_class_that_depends_on_the_mode_is_kept_apart():
    base = backend_for("i686").instr("MOV32rm").operands[1]
    assert (base.reg_class, base.mode_reg_class) == (None, "gr64")


def test_register_relations():
    registers = ARM.registers
    assert registers.sub_regs("$q0") == ("$d0", "$s0", "$s1", "$d1", "$s2", "$s3")
    assert registers.super_regs("$r0") == ("$r0_r1",)
    assert registers.aliases("$d0")[:4] == ("$q0", "$s0", "$s1", "$d0_d2")
    assert registers.sub_reg_lanes("$d1") == (("$s2", 4), ("$s3", 8))
    assert registers.sub_reg("$q1", "dsub_1") == "$d3"
    assert registers.units("$d0") == registers.units("$s0") + registers.units("$s1")
    assert registers.overlap("$s3", "$q0")
    assert not registers.overlap("$s4", "$q0")


@pytest.mark.parametrize("name", ["$noreg", "$nope", "%0", ""])
def test_other_names_relate_to_nothing(name):
    r = ARM.registers
    assert (
        r.sub_regs(name)
        == r.super_regs(name)
        == r.aliases(name)
        == r.units(name)
        == r.sub_reg_lanes(name)
        == ()
    )


@pytest.mark.parametrize("triple", ["arm", "aarch64", "x86_64", "ppc64", "s390x", "hexagon"])
def test_sub_and_super_registers_mirror_each_other(triple):
    r = backend_for(triple).registers
    down = {(reg, sub) for reg in r.names for sub in r.sub_regs(reg)}
    assert down == {(sup, reg) for reg in r.names for sup in r.super_regs(reg)}
    assert all(set(r.units(sub)) <= set(r.units(reg)) for reg, sub in down)


def test_masks_and_special_registers():
    preserved = ARM.registers.preserved("csr_aapcs")
    assert {"$r4", "$d8", "$s16"} <= preserved
    assert not {"$r0", "$cpsr", "$d0"} & preserved
    assert ARM.registers.preserved("csr_nope") is None
    assert {"$sp", "$pc"} <= ARM.registers.reserved
    assert not {"$r7", "$r11", "$d16"} & ARM.registers.reserved
    assert {"$wzr", "$xzr"} <= backend_for("aarch64").registers.constant


def test_classes():
    registers = backend_for("aarch64").registers
    gpr32 = registers.classes["gpr32"]
    assert (gpr32.size, gpr32.allocatable, gpr32.members[-1]) == (32, True, "$wzr")
    assert registers.common_sub_class("gpr32", "gpr32sp").name == "gpr32common"
    assert registers.common_sub_class("gpr32", "fpr32") is None
    assert "gpr" in registers.banks


def test_per_operand_model():
    subtarget = make_subtarget("x86_64", "skylake")
    model = subtarget.sched
    assert (model.issue_width, model.mispredict_penalty, model.itineraries) == (6, 14, ())
    multiply = model.classes[subtarget.backend.instr("IMUL32rr").sched_class]
    assert (multiply.latency, multiply.micro_ops) == (3, 1)
    assert model.resources[multiply.resources[0].resource].name == "SKLPort1"
    assert model.classes[subtarget.backend.instr("ADD32rm").sched_class].read_advance(0, 0) == 5


def test_itineraries():
    model = make_subtarget("armv7", "cortex-a8").sched
    assert model.classes == ()
    assert model.itineraries[ARM.instr("ADDrr").sched_class].operand_cycles == (2, 2, 2)
    assert model.itineraries[ARM.instr("LDMIA").sched_class].micro_ops < 0


def test_hexagon_maps():
    hexagon = backend_for("hexagon")
    assert hexagon_maps.predicated_opcode(hexagon, "A2_add", if_false=False) == "A2_paddt"
    assert hexagon_maps.predicated_opcode(hexagon, "J2_jump", if_false=True) == "J2_jumpf"
    assert hexagon_maps.predicated_opcode(hexagon, "M2_mpyi", if_false=True) is None
    assert hexagon_maps.inverted_opcode(hexagon, "J2_jumpt") == "J2_jumpf"
    assert hexagon_maps.dot_new_opcode(hexagon, "J2_jumpt") == "J2_jumptnew"
