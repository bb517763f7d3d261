import pytest

from mirls.server.journeys.syntax.tree import SourceTree, ancestors
from mirls.server.toolchain.choice import Language

BOM = b"\xef\xbb\xbf"


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("language", [Language.C, Language.CPP])
def test_a_location_counts_bytes_whatever_ends_the_lines(language, end):
    lines = [b"// \xff", b"int f(int a) {", "\t/* é */ return a ? 1".encode(), b" : 2; }"]
    tree = SourceTree(BOM + end.join(lines), language)
    choice = next(n for n in ancestors(tree.node_at(3, 20)) if n.is_named)
    assert choice.type == "conditional_expression"
    assert tree.position(choice.start_byte) == (3, 18)
    assert tree.lines_of(choice) == range(3, 5)
    assert tree.line(3) == lines[2]


def test_only_clang_counts_a_byte_order_mark():
    assert SourceTree(BOM + b"int a;", Language.C).node_at(1, 8).text == b"a"
    assert SourceTree(BOM + b"fn a() {}", Language.RUST).node_at(1, 4).text == b"a"
