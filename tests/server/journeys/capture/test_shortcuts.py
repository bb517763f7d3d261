"""Whatever makes a trace cheaper leaves its results alone."""

import os
import sys
import threading
from dataclasses import replace

import pytest

from mirls.server.errors import InputError
from mirls.server.journeys.capture import back_end, compiles, deferred_code, forks, optimiser
from mirls.server.journeys.tracer import Tracer
from mirls.server.toolchain.control import Control

SOURCE = """\
static int first, second;
static int clamp(int a, int b) {
  return a < b ? a : b;
}
static int never(int a, int on) {
  if (on) return a * 77;
  return a;
}
static int apply(int (*f)(int, int), int a) { return f(a, 9); }
int twice(int a, int b) { return clamp(clamp(a, b), 40) + 1; }
int indirect(int a) { return apply(clamp, a); }
int unchanged(int a) { return never(a, 0); }
void keep(int a, int *p) {
  if (a > 3) { first = a; second = *p; }
}
int read(void) { return first ? second : 5; }
"""
M4 = "--target=thumbv7em-none-eabihf -mcpu=cortex-m4"
can_fork = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture
def forking(monkeypatch):
    """Even for small work, and beside the test runner's own thread."""
    monkeypatch.setattr(forks, "_LINES_WORTH_A_FORK", 0)
    monkeypatch.setattr(forks, "width", lambda: 2)
    monkeypatch.setattr(threading, "active_count", lambda: 1)


def without_cache(monkeypatch, build, **how):
    monkeypatch.setattr("mirls.server.journeys.capture.store.Store.put", lambda *_: None)
    return Tracer(build, **how)


@pytest.mark.parametrize(
    "flags",
    [
        "--target=x86_64-linux -O2",
        "--target=arm64-apple-macos -O2",
        "--target=arm64ec-pc-windows-msvc -O2",
        # The two variables are merged only where the back end sees both.
        f"{M4} -O3",
    ],
)
def test_final_code_on_demand_gives_the_same_forms(tracer, monkeypatch, flags):
    build = tracer(SOURCE, flags).build
    whole, narrow = (without_cache(monkeypatch, build, is_whole=is_whole) for is_whole in (True, False))
    assert narrow.outline() == whole.outline()
    for function in whole.quick():
        assert narrow.quick([function.name]) == [function]


def test_a_cut_that_gives_other_code_is_not_used(tracer, monkeypatch):
    build = tracer(SOURCE, "--target=x86_64-linux -O2").build
    expected = without_cache(monkeypatch, build).quick(["keep"])
    cut_out = deferred_code.cut_out
    monkeypatch.setattr(deferred_code, "cut_out", lambda *given: cut_out(*given).replace("%a, 3", "%a, %a"))
    assert without_cache(monkeypatch, build, is_whole=False).quick(["keep"]) == expected


def test_a_line_is_found_wherever_it_is_inlined_and_nothing_else_is_read(tracer, project):
    traced = tracer(SOURCE, "--target=x86_64-linux -O2")
    assert traced.functions_at(project / "a.c", 3) == ["twice", "indirect"]
    assert traced.functions_at(project / "a.c", 6) == ["unchanged"]
    assert traced.holders_of(["never"], Control()) == ["unchanged"]
    assert "keep" not in traced._quick


@can_fork
def test_parts_in_forks_get_the_journeys_and_remedies_of_one_run(tracer, monkeypatch, request):
    def traced():
        own = without_cache(monkeypatch, build)
        functions = own.experiments(list(own.journeys()))
        # A part's dumps have other rows and block numbers.
        return [
            replace(c, events=tuple((e.pass_name, e.form) for e in c.events))
            for f in functions
            for c in f.conditions
        ]

    build = tracer(SOURCE, f"{M4} -O2").build
    for module in (back_end, compiles, optimiser):
        monkeypatch.setattr(module, "SMALL_MODULE", 0)
    expected = traced()
    request.getfixturevalue("forking")
    monkeypatch.setattr(compiles, "_LINES_A_PART", 30)
    assert traced() == expected and any(c.remedies for c in expected)


@can_fork
def test_forks_keep_the_order_and_pass_errors_on(forking):
    def work(item, _):
        if item == 9:
            raise InputError("nine")
        return item, os.getpid()

    results = forks.each_forked(work, [1, 500, 2, 9], int, Control(), "")
    items, processes = zip(*(next(results) for _ in range(3)), strict=True)
    assert items == (1, 500, 2) and os.getpid() not in processes
    with pytest.raises(InputError, match="nine"):
        next(results)


def test_nothing_is_forked_beside_another_thread():
    done = threading.Event()
    threading.Thread(target=done.wait).start()
    try:
        processes = set(forks.each_forked(lambda *_: os.getpid(), [9000, 9000], int, Control(), ""))
    finally:
        done.set()
    assert processes == {os.getpid()}


def test_final_code_can_be_asked_for_after_an_earlier_question_was_stopped(tracer, monkeypatch):
    narrow, earlier = without_cache(monkeypatch, tracer(SOURCE, f"{M4} -O2").build, is_whole=False), Control()
    narrow.outline(earlier)
    earlier.stopping.set()
    assert narrow.quick(["read"])[0].conditions
