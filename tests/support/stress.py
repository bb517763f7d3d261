"""Thumb2 MIR that is extreme in one way, at any scale."""

ALWAYS = "14, $noreg"
RETURN = f"tBX_RET {ALWAYS}, implicit $r0"


def _bump(n):
    return f"$r0 = t2ADDri killed $r0, {n % 200 + 1}, {ALWAYS}, $noreg"


def _skip_to(block):
    return [
        f"t2CMPri $r1, {block % 250}, {ALWAYS}, implicit-def $cpsr",
        f"t2Bcc %bb.{block}, 0, killed $cpsr",
    ]


def _function(blocks, name="f", keys=""):
    labelled = (
        (f"  bb.{n}:", *(f"    {line}" for line in ("liveins: $r0, $r1", *code)))
        for n, code in enumerate(blocks)
    )
    body = "".join(f"{line}\n" for lines in labelled for line in lines)
    return f"---\nname: {name}\ntracksRegLiveness: true\nisSSA: false\n{keys}body: |\n{body}...\n"


def triangles(n, name="f"):
    pairs = ((_skip_to(2 * i + 2), [_bump(i)]) for i in range(n))
    return _function([*(block for pair in pairs for block in pair), [_bump(n), RETURN]], name)


def near_misses(n):
    """Each arm is a cycle too long for the generic CPU."""
    pairs = ((_skip_to(2 * i + 2), [_bump(i + k) for k in range(5)]) for i in range(n))
    return _function([*(block for pair in pairs for block in pair), [_bump(n), RETURN]])


def _too_long(n):
    return [_bump(n + k) for k in range(5)]


def common_exit(n):
    """Near misses that all branch to the last block."""
    pairs = ((_skip_to(2 * n), _too_long(i)) for i in range(n))
    return _function([*(block for pair in pairs for block in pair), [_bump(n), RETURN]])


def early_returns(n):
    """Near misses whose arms return, so that tail merging compares each with all others."""
    pairs = ((_skip_to(2 * i + 2), [*_too_long(i), RETURN]) for i in range(n))
    return _function([*(block for pair in pairs for block in pair), [*_too_long(n), RETURN]])


def functions(n):
    return "".join(triangles(1, f"f{i}") for i in range(n))


def nested(n):
    return _function(
        [*(_skip_to(2 * n - i) for i in range(n)), *([_bump(i)] for i in range(n)), [_bump(n), RETURN]]
    )


def big_block(n):
    return _function([[*map(_bump, range(n)), RETURN]])


def jump_table(n):
    cases = [f"%bb.{i + 1}" for i in range(n)]
    keys = f"jumpTable:\n  kind: inline\n  entries:\n    - id: 0\n      blocks: {cases}\n"
    dispatch = [f"successors: {', '.join(cases)}", "t2BR_JT $r1, $r1, %jump-table.0"]
    return _function([dispatch, *([_bump(i), RETURN] for i in range(n))], keys=keys)


def long_line(n):
    return _function([[_bump(0) + ", implicit $r1" * n, RETURN]])


NEAR_MISSES = (near_misses, common_exit, early_returns)
SHAPES = {
    shape.__name__: shape
    for shape in (functions, triangles, *NEAR_MISSES, nested, big_block, jump_table, long_line)
}


def stress(shape, n):
    return "# RUN: llc -mtriple=thumbv7-none-eabi -run-pass=if-converter\n" + SHAPES[shape](n)
