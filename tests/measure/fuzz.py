"""Coverage-guided fuzzing with atheris. Takes libFuzzer's options, such as -max_total_time=1200.

Each input damages a MIR fixture and one of LLVM IR. It goes on after a failure, and prints each place of
failure once, with the bytes for `harness.damaged`.
"""

import sys
import traceback

import atheris

with atheris.instrument_imports(include=["mirls"]):
    from mirls.passes.framework.registry import declared_options
    from tests.fuzz.harness import exercise
    from tests.fuzz.ir_harness import exercise_ir

    list(declared_options())

seen = set()


def attempt(data):
    for harness in (exercise, exercise_ir):
        attempt_with(harness, data)


def attempt_with(harness, data):
    try:
        harness(data)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = frame.filename, frame.lineno, str(error)[:30] * isinstance(error, AssertionError)
        if place not in seen:
            seen.add(place)
            print(f"FAILED in {harness.__name__} on {data.hex()}: {traceback.format_exc(-3)}", flush=True)


atheris.Setup([sys.argv[0], "-max_len=34", "-len_control=0", "-timeout=60", *sys.argv[1:]], attempt)
atheris.Fuzz()
