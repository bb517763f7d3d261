"""The words of MIR that the grammar leaves open, so that those of a later LLVM parse."""

INSTRUCTION_FLAGS = tuple(
    """frame-setup frame-destroy nnan ninf nsz arcp contract afn reassoc nuw nsw exact nofpexcept nomerge
    unpredictable noconvergent nneg disjoint nusw samesign inbounds""".split()
)
