"""A crate is judged as Cargo builds it, and by default nothing of the project's runs."""

import subprocess
from pathlib import Path

import pytest

from mirls.server.errors import InputError
from mirls.server.journeys.tracer import Tracer
from mirls.server.toolchain.choice import Toolchain
from mirls.server.toolchain.projects import Project, find_builds
from tests.support.disassembly import jumps_in_binary, jumps_in_trace
from tests.support.tools import require

PACKAGE = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
CHECKS = 'rustflags = ["-C", "overflow-checks=on"]'
# Enough code in each module for a codegen unit of its own. In one unit, `fast` would be known to be false.
UNITS = """\
macro_rules! steps { ($x:ident: $($n:literal)*) => { $( $x = std::hint::black_box($x ^ $n) * 3; )* } }
macro_rules! pad { ($($name:ident)*) => { $( #[inline(never)] pub fn $name(mut x: u64) -> u64 {
    steps!(x: 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30);
    x + std::hint::black_box(concat!(module_path!(), stringify!($name))).len() as u64
} )* } }
pub mod a {
    // mirls: branchless
    #[inline(never)]
    pub(crate) fn pick(fast: bool, x: u64, y: u64) -> u64 { if fast { x / (y | 1) } else { x ^ y } }
    pad!(a b c d e f g h i j k l m n o p);
}
pub mod b {
    #[inline(never)]
    pub fn run(x: u64, y: u64) -> u64 { crate::a::pick(false, x, y) + 1 }
    pad!(a b c d e f g h i j k l m n o p);
}
"""


@pytest.fixture(autouse=True)
def crate(write):
    require("cargo")
    write("Cargo.toml", PACKAGE.format("a")), write("src/lib.rs", "pub mod search;"), write("src/search.rs")


async def build_of(name="src/lib.rs", **allowed):
    (build,) = await find_builds(Path(name), Toolchain(), Project(**allowed))
    return build


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("../.cargo/config.toml", f"[target.'cfg(all())']\n{CHECKS}"),
        (".cargo/config.toml", "[profile.release]\noverflow-checks = true"),
        ("Cargo.toml", PACKAGE.format("a") + "[profile.release.package.a]\noverflow-checks = true"),
        ("RUSTFLAGS", "-Coverflow-checks=on"),
        ("CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS", "true"),
    ],
)
async def test_every_source_of_settings_counts(write, monkeypatch, name, text):
    monkeypatch.setenv(name, text) if name.isupper() else write(name, text)
    before = sorted(Path().rglob("*"))
    build = await build_of("src/search.rs")
    assert "-Coverflow-checks=on" in build.flags and build.path == Path("src/lib.rs").absolute()
    assert sorted(Path().rglob("*")) == before
    assert name.isupper() or Path(name).resolve() in build.inputs


@pytest.mark.parametrize(
    "config",
    [
        '[build]\nrustc-wrapper = "./own"',
        '[build]\nrustc = "./own"',
        '[env]\nLD_PRELOAD = "./own.so"',
        '[build]\nrustflags = ["-Zcodegen-backend=./own.so"]',
        '[build]\nrustflags = "-L own"',
        '[target.x86_64-unknown-linux-gnu.z]\nrustc-env = { A = "b" }',
    ],
)
async def test_a_configuration_that_could_run_something_needs_leave(write, config):
    write(".cargo/config.toml", config)
    with pytest.raises(InputError, match="--cargo"):
        await build_of()


async def test_a_plain_dependency_is_built_but_a_build_script_needs_leave(write, tmp_path):
    write("Cargo.toml", PACKAGE.format("a") + '[dependencies]\nhelper.path = "helper"')
    write("helper/Cargo.toml", PACKAGE.format("helper"))
    source = write("helper/src/lib.rs", "pub fn f() {}")
    assert source in (await build_of()).inputs
    write("helper/build.rs", f'fn main() {{ std::fs::write("{tmp_path}/ran", "").unwrap() }}')
    await build_of(run_cargo=True)
    (tmp_path / "ran").unlink()
    write("helper/src/lib.rs", "pub fn g() {}")
    with pytest.raises(InputError, match="build script of helper"):
        await build_of()
    assert not (tmp_path / "ran").exists()


async def test_the_jumps_are_those_of_cargos_own_codegen_units(write):
    write("src/lib.rs", UNITS)
    ours = jumps_in_trace(Tracer(await build_of()))
    subprocess.run(["cargo", "build", "-q", "--release", "--offline", "--target-dir=target"], check=True)
    assert ours == jumps_in_binary("target/release/liba.rlib")
    assert [set(jumps) != {0} for name, jumps in ours.items() if "pick" in name] == [True]


def test_with_lto_a_library_is_judged_in_its_program(mirls, write):
    lto = '[profile.release]\nlto = true\npanic = "abort"\n'
    write("Cargo.toml", PACKAGE.format("a") + lto)
    library = """#![no_std]
// mirls: branchless
#[no_mangle]
pub fn mix(bit: u64, p: &u64, b: u64) -> u64 {
    let mask = bit.wrapping_neg();
    (*p & mask) | (b & !mask)
}
"""
    write("src/lib.rs", library)
    status, (found,), _ = mirls("check", "src/lib.rs")
    assert (status, [d["code"] for d in found["diagnostics"]]) == (1, ["expectation-undecided"])
    write("Cargo.toml", PACKAGE.format("a") + lto + '[workspace]\nmembers = ["user"]')
    write(
        "user/Cargo.toml",
        PACKAGE.format("user") + '[lib]\ncrate-type = ["staticlib"]\n[dependencies]\na.path = ".."',
    )
    user = """#![no_std]
#[panic_handler] fn stop(_: &core::panic::PanicInfo) -> ! { loop {} }
#[no_mangle] pub extern "C" fn api(secret: u64, p: &u64, b: u64) -> u64 { a::mix(secret & 1, p, b) }
"""
    write("user/src/lib.rs", user)
    (found,) = mirls("explain", "src/lib.rs")[1]
    ((made,),) = (function["conditions"] for function in found["functions"] if function["name"] == "api")
    assert (made["form"], made["decided_by"]) == ("branch", "x86-cmov-conversion")


def test_a_small_public_function_is_shown_alone_but_passes_no_check(mirls, write):
    write(
        "src/search.rs",
        "// mirls: branchless\npub fn least(a: u32, b: u32) -> u32 {\n if a < b { a } else { 7 }\n}",
    )
    _, (found,), _ = mirls("explain", "src/search.rs")
    (function,) = found["functions"]
    assert [(c["line"], c["form"]) for c in function["conditions"]] == [(3, "select")]
    assert any("compiled alone: `least`" in note for note in found["notes"])
    assert mirls("check", "src/search.rs")[0] == 1
