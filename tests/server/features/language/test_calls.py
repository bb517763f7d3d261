"""The call hierarchy."""

import pytest

from mirls.server.features.language.calls import function_at, incoming, outgoing
from tests.support.cursor import DUMP, NAMED, at, shown

CALLS = NAMED.replace(
    "    $al = MOV8ri 1\n",
    """\
    CALL64pcrel32 @sink, csr_64
    CALL64pcrel32 &memcpy, csr_64
    CALL64m $rip, 1, $noreg, @table, $noreg, csr_64
    $al = MOV8ri
    TCRETURNdi64 @pick, 0, csr_64
""",
)


@pytest.mark.parametrize(
    ("cursor", "selected"),
    [
        ("CALL64pcrel32 @p‸ick", "name: «pick»"),
        ("define i32 @p‸ick", "name: «pick»"),
        ("$al = MO‸V8ri", "name: «caller»"),
        ("CALL64pcrel32 @s‸ink", "declare void «@sink»(i32)"),
        ("&mem‸cpy", "CALL64pcrel32 «&memcpy», csr_64"),
    ],
)
def test_the_function_at_the_cursor(cursor, selected):
    snapshot, position = at(CALLS, cursor)
    found = function_at(snapshot, position)
    assert shown(snapshot, [found.selection]) == [selected]
    assert found.range.start <= found.selection.start and found.selection.end <= found.range.end


def test_a_variable_has_no_hierarchy():
    assert function_at(*at(CALLS, "@t‸able,")) is None


def test_calls_are_those_of_the_machine_code_even_beside_an_unfinished_line():
    snapshot, _ = at(CALLS, "‸name: caller")
    found = [
        (c.function.name, c.function.has_body, len(c.sites)) for c in outgoing(snapshot, "caller", "", 0)
    ]
    assert found == [("pick", True, 2), ("sink", False, 1), ("memcpy", False, 1)]
    ((caller, sites),) = filter(None, incoming(snapshot, "pick", ""))
    assert caller.name == "caller"
    assert [line.split(",")[0] for line in shown(snapshot, sites)] == [
        "CALL64pcrel32 «@pick»",
        "TCRETURNdi64 «@pick»",
    ]


def test_in_a_dump_the_calls_are_those_at_one_pass():
    snapshot, position = at(DUMP, "@p‸ing")
    ping = function_at(snapshot, position)
    assert [call.function.name for call in filter(None, incoming(snapshot, "ping", ping.banner))] == ["gate"]
    assert not any(incoming(snapshot, "ping", ping.banner.replace("Before", "After")))
