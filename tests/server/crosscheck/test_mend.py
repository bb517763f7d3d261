"""MIR that llc writes and cannot read back, fresh from clang and llc."""

import pytest

from mirls.server.configuration.config import parse_options
from mirls.server.crosscheck import views
from mirls.server.crosscheck.compile import compile_to_mir
from mirls.server.crosscheck.llc import Runner
from mirls.server.crosscheck.verify import verify
from mirls.server.errors import InputError
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.tools import find
from tests.support.mir import snapshot_of
from tests.support.tools import require

THUMB = "--target=thumbv7m-none-eabi"
GLOBAL = "extern int g; int f(int a) { if (a) g = a; return a; }"
CALL = "int h(int); int f(int a) { return h(a); }"
CALLS = "int h(int); int f(int a) { return h(h(a)) + 1; }"
SHARED_SLOT = "void h(int *); void f(int c) { if (c) { int a[4]; h(a); } { int b[4]; h(b); } }"
NEIGHBOURS = """
struct A { A(int); int x; };
A::A(int v) : x(v) {}
void h(int);
template <class T> __attribute__((noinline)) T twice(T a) { h(a); return a + a; }
static __attribute__((noinline)) int jump(int a) {
  static void *to[] = {&&one, &&two};
  goto *to[a & 3];
  one: h(1);
  two: return a;
}
int guarded(int a) { try { h(a); } catch (...) { return jump(a); } return 0; }
extern "C" int f(int a, int *p) { if (a) *p = a; return twice(a) + jump(a); }
"""


async def runner_for(tmp_path, source, flags, llc="llc-22", suffix=".c"):
    path = tmp_path / f"input{suffix}"
    path.write_text(source)
    options = parse_options(["-run-pass=if-converter"]).options
    toolchain = Toolchain(require("llc-22"), require("clang-22"), 60)
    snapshot = snapshot_of(await compile_to_mir(toolchain, path, flags.split(), options))
    (analysis,) = (a for a in snapshot.functions() if a.function.name == "f")
    return snapshot, Runner(await find("llc", require(llc), 60), 60, snapshot, analysis)


@pytest.mark.parametrize(
    ("source", "flags", "in_assembly"),
    [
        pytest.param("long long f(long long a) { return a + 5; }", f"{THUMB} -O2", "adc", id="carry"),
        pytest.param(GLOBAL, f"{THUMB} -Oz", ".long g\n", id="constant-pool"),
        pytest.param(SHARED_SLOT, f"{THUMB} -O2 -g", "bl      h", id="debug-slots"),
        pytest.param(CALL, "--target=hexagon -O2", "jump    h", id="tail-call"),
        pytest.param(CALLS, "--target=powerpc64le-linux-gnu -O2", "bl      h", id="toc"),
        pytest.param(GLOBAL, "--target=s390x-linux-gnu -O2 -fPIC", None, id="got"),
        pytest.param(GLOBAL, "--target=armv7a-linux-gnueabi -O2 -fPIC", None, id="target-constant"),
    ],
)
async def test_llc_reads_its_own_output_once_mended(tmp_path, source, flags, in_assembly):
    snapshot, runner = await runner_for(tmp_path, source, flags)
    assert (await runner.llc.run(["-x=mir", "-run-pass=none"], snapshot.document.text, 60)).status != 0
    assert (await runner.after([])).name == "f"
    if in_assembly:
        assert in_assembly in await views.assembly(runner)
    else:
        with pytest.raises(InputError, match="llc writes but cannot read"):
            await views.assembly(runner)


async def test_only_the_one_function_is_compiled(tmp_path):
    _, runner = await runner_for(tmp_path, NEIGHBOURS, "--target=armv7a-none-eabi -O2", suffix=".cpp")
    everything = await runner.output(lambda: ["-start-before=if-converter"])
    assert everything.count("-- Begin function") == 1
    text = await views.assembly(runner)
    assert "strne" in text and "bl      _ZL4jumpi" in text and text.endswith("-- End function\n")


async def test_an_older_llc_reads_newer_mir(tmp_path):
    source = SHARED_SLOT + "void k(int *p) { again: if (*p) *p = 3; }"
    snapshot, runner = await runner_for(tmp_path, source, f"{THUMB} -O2 -g", "llc-19")
    assert (await verify(runner.llc, 60, snapshot, runner.analysis)).status == "confirmed"


async def test_a_forced_cpu_beats_the_attribute_in_llc_too(tmp_path):
    source = """void f(int l, int *u, int *d, int k) {
      if (l > 9) { u[0] = k; u[2] = l; u[5] = k; } else { d[1] = l; d[3] = k; }
      u[7] = 0;
    }"""
    written, runner = await runner_for(tmp_path, source, "--target=thumbv7em-none-eabi -mcpu=cortex-m4 -O2")
    verdicts = []
    for flags in ((), ("-force-cpu=cortex-m55",)):
        snapshot = snapshot_of(written.document.text, *flags)
        (analysis,) = snapshot.functions()
        verdicts += (branch.verdict for branch in analysis.branches)
        assert (await verify(runner.llc, 60, snapshot, analysis)).status == "confirmed"
    assert verdicts == ["kept", "converted"]
