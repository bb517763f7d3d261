"""A small C project, in which the compiler makes a select and then turns it back into a branch."""

import json
import subprocess

from tests.support.tools import require

SOURCE = """\
#include "keys.h"
int larger(int a, int b) {
  return a > b ? a + 3 : b;
}
word pick(const word keys[COUNT], word secret, word other) {
  word last = keys[COUNT - 1];
  return secret > other ? last : other;
}
"""
SELECT, BRANCH = 2, 6
"""The lines of its two conditions, from 0."""
GUARDED = SOURCE.replace(": other;", ": other; // mirls: branchless")
LEAKING = """\
#include "keys.h"
#include "signal.h"
// mirls: secret key
void unlock(word key, word salt) {
  word mixed = key * 3 + salt;
  signal_if(mixed);
}
"""
"""Its secret steers a jump on line 3 of the header that `leaking_project` adds."""
_SIGNAL = """\
void alarm(void);
__attribute__((noinline)) static void signal_if(word value) {
  if (value == 7) alarm();
}
"""
_CMAKE = """\
cmake_minimum_required(VERSION 3.13)
project(keys C)
add_library(keys src/keys.c)
target_include_directories(keys PRIVATE include)
target_compile_definitions(keys PRIVATE COUNT=4)
"""
_FLAGS = "--target=x86_64-linux-gnu -O2 -DCOUNT=4 -I../include"


def _write(folder):
    files = {"src/keys.c": SOURCE, "include/keys.h": "typedef unsigned long long word;\n"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "src/keys.c"


def project(folder, command=f"cc {_FLAGS}"):
    """The source's path. Its database is written by hand."""
    source = _write(folder)
    (folder / "build").mkdir()
    entry = {"directory": str(folder / "build"), "file": str(source), "command": f"{command} -c {source}"}
    (folder / "build/compile_commands.json").write_text(json.dumps([entry]))
    return source


def leaking_project(folder):
    source = project(folder)
    source.write_text(LEAKING)
    (folder / "include/signal.h").write_text(_SIGNAL)
    return source


def cmake_project(folder):
    source = _write(folder)
    (folder / "CMakeLists.txt").write_text(_CMAKE)
    variables = {
        "BUILD_TYPE": "RelWithDebInfo",
        "C_COMPILER": require("clang-22"),
        "C_COMPILER_TARGET": "x86_64-linux-gnu",
        "EXPORT_COMPILE_COMMANDS": "ON",
        "TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
    }
    words = [f"-DCMAKE_{name}={value}" for name, value in variables.items()]
    subprocess.run(
        [require("cmake"), "-S", folder, "-B", folder / "build", *words], check=True, capture_output=True
    )
    return source


class WatchedClang:
    """clang 22 behind a script that counts its runs, and holds them up while `hold` exists."""

    def __init__(self, folder):
        self.path, self.log, self.hold = (folder / name for name in ("watched-clang", "runs", "hold"))
        self.log.touch()
        self.path.write_text(
            f"#!/bin/sh\necho $$ >> {self.log}\nwhile [ -e {self.hold} ]; do sleep 0.1; done\n"
            f'exec {require("clang-22")} "$@"\n'
        )
        self.path.chmod(0o755)

    @property
    def runs(self):
        """The process id of each."""
        return [int(line) for line in self.log.read_text().split()]
