"""Shows that edits keep what a program does, by comparing the front end's IR from before and after them.

Outside the edited spans, the two versions of a function must be the same instructions on corresponding values
(`lockstep`). Within a span, both are executed symbolically along every path (`execution`), with hints and
empty `asm`s as the no-ops that they are, and z3 has to find the variables, the memory and the calls equal
(`spans`). What the new code does and the old did not, such as a load or an add that may overflow, becomes an
assumption.

Anything that is not understood is either an opaque effect that both sides must have, or ends the comparison.
So it can fail to show that a good edit is good, and that edit is then withheld.
"""
