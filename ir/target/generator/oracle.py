"""Puts questions to LLVM's real hooks, for the generator and for the tests."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .build import Llvm, run


class Oracle:
    def __init__(self, folder: Path, llvm: Llvm | None = None) -> None:
        self._program = (llvm or Llvm()).compile("oracle.cpp", folder)

    def latencies(self, triple: str, cpu: str, features: str, instrs: Iterable[str]) -> list[list[int]]:
        """The possible latencies of each instruction, written as `oracle.cpp` describes."""
        return self._ask(["latency", triple, cpu, features], instrs)

    def classes(self, triple: str, cpu: str, instrs: Iterable[str]) -> list[list[int]]:
        """The scheduling classes that each instruction may resolve to."""
        return self._ask(["class", triple, cpu, ""], instrs)

    def subtargets(self, requests: Iterable[tuple[str, str, str, str]]) -> list[list[list[str]]]:
        """For each (triple, CPU, features, tune CPU): its features, and its model's CPUs."""
        return self._ask(["subtarget"], ("|".join(request) for request in requests))

    def _ask(self, arguments: list[str], questions: Iterable[str]) -> list[Any]:
        text = "".join(f"{question}\n" for question in questions)
        answers = run([self._program, *arguments], "a question to LLVM", text)
        return [json.loads(line) for line in answers.splitlines()]
