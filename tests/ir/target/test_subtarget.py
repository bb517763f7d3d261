import json
import lzma
from pathlib import Path

import pytest

from mirls.ir.target.backend import TargetError, backend_for, triple_for_march
from mirls.ir.target.subtarget import make_subtarget

RECORDING = Path(__file__).with_name("subtargets.json.xz")


def test_features_and_models_agree_with_llvm():
    cases = json.loads(lzma.decompress(RECORDING.read_bytes()))
    assert len(cases) > 2000
    for request, features, model_cpu in cases:
        subtarget = make_subtarget(*request)
        assert subtarget.features == set(features), request
        assert list(subtarget.sched.cpus[:1]) == model_cpu, request


@pytest.mark.parametrize(
    ("triple", "backend", "arch"),
    [
        ("thumbv7em-none-eabi", "ARM", "thumb"),
        ("thumbv8.1m.main-none-none-eabi", "ARM", "thumb"),
        ("armv7", "ARM", "arm"),
        ("armv7-a-none-eabi", "ARM", "arm"),
        ("armebv7-linux", "ARM", "armeb"),
        ("arm64-apple-ios", "AArch64", "aarch64"),
        ("i686--", "X86", "i386"),
        ("linux-x86_64", "X86", "x86_64"),
        ("ppc64le", "PowerPC", "powerpc64le"),
        ("s390x-linux-gnu", "SystemZ", "s390x"),
        ("amdgcn--amdpal", "AMDGPU", "amdgcn"),
        ("r600", "R600", "r600"),
    ],
)
def test_triple_spellings(triple, backend, arch):
    subtarget = make_subtarget(triple)
    assert (subtarget.backend.name, subtarget.triple.arch) == (backend, arch)
    assert subtarget.backend is backend_for(triple)


@pytest.mark.parametrize(
    ("triple", "darwin", "macho", "windows"),
    [
        ("thumbv7-apple-ios7.0", True, True, False),
        ("thumbv7m-apple-unknown-macho", False, True, False),
        ("thumbv7m-apple-darwin-elf", True, False, False),
        ("thumbv7-windows-msvc", False, False, True),
        ("i686-w64-mingw32", False, False, True),
        ("armv7", False, False, False),
    ],
)
def test_systems(triple, darwin, macho, windows):
    parsed = make_subtarget(triple).triple
    assert (parsed.is_darwin, parsed.is_macho, parsed.is_windows) == (darwin, macho, windows)


def test_march():
    assert make_subtarget(triple_for_march("x86-64")).has("64bit-mode")
    assert make_subtarget(triple_for_march("thumb")).has("thumb-mode")


def test_unknown_features_are_listed_and_ignored():
    subtarget = make_subtarget("thumbv7m", "cortex-m3", "+nope, DSP,,-")
    assert subtarget.unknown_features == ("nope", "")
    assert subtarget.features == make_subtarget("thumbv7m", "cortex-m3").features | {"dsp"}


def test_equal_requests_give_one_key():
    assert len({make_subtarget("armv7"), make_subtarget("armv7", "generic"), make_subtarget("armv6")}) == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: backend_for("tumb-none-eabi"),
            "unknown target triple 'tumb-none-eabi'; did you mean 'thumb'?",
        ),
        (lambda: backend_for(""), "unknown target triple ''"),
        (lambda: triple_for_march("x86_64"), "unknown architecture 'x86_64'; did you mean 'x86-64'?"),
        (lambda: make_subtarget("arm", "cortexm4"), "unknown ARM CPU 'cortexm4'; did you mean 'cortex-m4'?"),
        (lambda: make_subtarget("x86_64", tune_cpu="?"), "unknown X86 CPU '?'"),
    ],
)
def test_errors(call, message):
    with pytest.raises(TargetError) as error:
        call()
    assert str(error.value) == message


def test_aarch64_aliases_name_their_cpu():
    assert make_subtarget("arm64-apple-macos", "apple-m1") == make_subtarget("arm64-apple-macos", "apple-a14")
    assert make_subtarget("aarch64", tune_cpu="cobalt-100").tune_cpu == "neoverse-n2"
