"""What a `mirls:` comment says, and which lines it is about."""

import pytest

from mirls.server.journeys.checks.comments import comments_in
from mirls.server.toolchain.choice import Language


def read(text, language):
    return comments_in(text.encode(), language)


@pytest.mark.parametrize(
    ("text", "lines", "is_function"),
    [
        ("a();\nb(); // mirls: branchless\nc();", (2, 2), False),
        ("a();\n/* mirls: branchless */\n\n#pragma unroll\nb();\nc();", (5, 5), False),
        ("a();\nx = p\n  ? q // mirls: branchless\n  : r;\nc();", (2, 4), False),
        ("if (a &&\n    b) { // mirls: branchless (why)\n  c();\n}", (1, 2), False),
        ("if (a)\n  b(); // mirls: branchless - a remark\nc();", (2, 2), False),
        (
            '// mirls: branchless\nstatic int\nf(int a[2],\n  int b)\n{\n  if (a) { g("}"); }\n}\nint h;',
            (2, 7),
            True,
        ),
        ("int f(int a) { // mirls: branchless\n  return '}';\n}\nint h;", (1, 3), True),
        (
            "/**\n * mirls: branchless\n */\ntemplate <class T = int>\nbool operator==(T a) {\n}\nint h;",
            (4, 6),
            True,
        ),
        (
            "/// mirls: branchless\npub fn f<'a>(x: &'a [u8; 4]) -> [u8; 4] {\n  *x\n}\nfn g() {}",
            (2, 4),
            True,
        ),
        ("// mirls: branchless\nint t[] = {\n  f(1),\n};", (2, 4), False),
        ("// mirls: branchless\nauto f = [](int a) {\n  return a;\n};\nint h;", (2, 4), True),
        ("int f(int a)\n{ // mirls: branchless\n  return a;\n}\nint h;", (1, 4), True),
        ("void f() {\nfor (;\n  a; b) { // mirls: branchless\n  c();\n}\n}", (2, 3), False),
        ("void f() {\ndo {\n  c();\n} while (a &&\n  b); // mirls: branchless\n}", (4, 5), False),
        ('#if 0\n3.5" disks {\n#endif\n// mirls: branchless\nint f() {\n}\nchar *s = "x";', (5, 6), True),
        ("\ufeff// é mirls: branchless\nint f() {\n}", (2, 3), True),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_what_a_comment_is_about(text, lines, is_function, newline):
    (found,) = read(text.replace("\n", newline), Language.RUST if "fn " in text else Language.CPP)
    assert (min(found.lines), max(found.lines), bool(found.heads), found.mistake) == (*lines, is_function, "")


@pytest.mark.parametrize(
    ("comment", "mistake"),
    [
        ("mirls: branchles", "did you mean 'branchless'"),
        ("mirls: constant-time", "`branchless` or `expect FORM`"),
        ("mirls: expect selct", "did you mean 'select'"),
        ("mirls: expect", "the forms are branch, exit"),
        ("mirls: expect unknown", "unknown form"),
        ("mirls: branchless except loops", "follows `branchless`"),
        ("mirls branchless", "starts with `mirls:`"),
        ("mirsl: branchless", "starts with `mirls:`"),
        ("MIRLS: expect select", "starts with `mirls:`"),
        ("mirls: secret", "takes parameters"),
        ("mirls: secret key state", "takes parameters"),
        ("mirls: secrets key", "did you mean 'secret'"),
        ("mirls: public jump", "follows `public`"),
        ("secret; mirls: brnchless", "did you mean"),
    ],
)
def test_a_misspelt_expectation_is_a_mistake(comment, mistake):
    (found,) = read(f"f(); // {comment}\n", Language.C)
    assert mistake in found.mistake


def test_strings_and_prose_are_no_expectations():
    text = 'f("// mirls: branchless", R"(" // mirls: x)"); // checked by mirls: see the manual\n// girls: 3\n'
    assert read(text, Language.CPP) == []


@pytest.mark.parametrize(
    ("text", "language", "lines"),
    [
        ("// mirls: branchless\nint f(a, b)\n  int a; int b;\n{\n  return a;\n}\nint h;", Language.C, (2, 6)),
        (
            "// mirls: branchless\n#[inline]\nfn f(s: &[[u8; 4]; 4]) {\n  g();\n}\nfn h() {}",
            Language.RUST,
            (2, 5),
        ),
        ("; mirls: branchless\ndefine void @f() {\n  ret void\n}\n@h = global i8 0", Language.IR, (2, 4)),
    ],
)
def test_a_function_of_any_shape_is_covered_whole(text, language, lines):
    (found,) = read(text, language)
    assert (min(found.lines), max(found.lines), bool(found.heads)) == (*lines, True)


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("// mirls: branchless\n#define PICK(s) (s ? 1 : 2)\nint f() { return 1; }", "a macro"),
        ("#define PICK(s) (s ? 1 : 2) // mirls: branchless\nint f() { return 1; }", "a macro"),
        ('#line 40 "gen.y"\nint f() { return 1; } // mirls: branchless', "#line"),
        ("int f() { return 1; }\n// mirls: branchless\n", "no code follows"),
        ("// mirls: public\nint f() {\n  return 1;\n}", "one jump"),
    ],
)
def test_a_comment_that_would_cover_the_wrong_code_is_a_mistake(text, mistake):
    (found,) = read(text, Language.C)
    assert mistake in found.mistake


def test_each_marked_line_of_one_statement_keeps_its_own_comment():
    text = "void f() {\nif (a // mirls: branchless\n && b // mirls: public\n && c) g();\n}"
    assert [sorted(comment.lines) for comment in read(text, Language.C)] == [[2, 4], [3, 4]]


def test_the_names_of_secrets():
    (found,) = read("// mirls: secret key, *state, *ctx->inner.p (why, and how)\nvoid f() {}", Language.C)
    assert [name[1:] for name in found.secrets] == [
        ("key", (), False),
        ("state", (), True),
        ("ctx", ("inner", "p"), True),
    ]
