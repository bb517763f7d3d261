from pathlib import Path

import pytest

KEEP = """\
#[no_mangle]
pub fn keep(p: &mut u32, x: u32) {
    if x > *p {
        *p = x;
    }
}
"""
OTHERS = """\
#[no_mangle] pub unsafe fn raw(c: u32, p: *const u32) -> u32 { if c > 4 { *p } else { 0 } }
#[no_mangle] pub fn pick(c: u32, a: u32, b: u32) -> u32 { if c > 4 { a } else { b } }
#[no_mangle] pub fn mask(c: u32, a: u32) -> u32 { let m = 0u32.wrapping_sub((c == 4) as u32); a & m }
#[no_mangle] pub fn table(c: u8) -> u32 { match c { 2 => 7, 40 | 41 => 3, 90 => 1, 200 => 9, _ => 0 } }
#[no_mangle] pub fn bound(v: &[u32], i: usize) -> u32 { if i < v.len() { v[i] } else { 0 } }
"""
FLAGS = "--target=x86_64-unknown-linux-gnu -Copt-level=3"


def test_each_edit_in_rust(remedies):
    found = remedies("a.rs", KEEP + OTHERS, FLAGS)
    assert found.edit("keep", "*p = core::hint::select_unpredictable(x > *p, x, *p);")["assumes"] == []
    assert found.edit("raw", "select_unpredictable")["assumes"] == ["`*p` can always be read"]
    assert found.edit("pick", "cold_path")["form"] == "branch"
    assert found.edit("mask", "black_box(0u32")["form"] == "arithmetic"
    assert found.edit("table", "static TABLE")
    assert not found.edit("bound", "select_unpredictable")


@pytest.mark.parametrize(
    "manifest",
    [
        '[package]\nrust-version = "1.70"',
        'package.rust-version.workspace = true\n[workspace.package]\nrust-version = "1.70"',
    ],
)
def test_an_edit_stays_within_the_crates_rust_version(remedies, manifest):
    Path("Cargo.toml").write_text(manifest)
    found = remedies("a.rs", KEEP, FLAGS)
    assert found.edit("keep", "[*p, x][usize::from(x > *p)]") and not found.edit(
        "keep", "select_unpredictable"
    )
