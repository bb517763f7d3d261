"""What a module says of its types' sizes and of its global variables."""

from __future__ import annotations

import re
from functools import cached_property

from .module import Module
from .names import NAME, name_of, unescape

# `@t = internal constant [3 x i16] [i16 1, i16 2, i16 -3], align 2`
_VARIABLE = re.compile(rf"\s*@({NAME})\s*=\s*((?:[a-z_]+(?:\([^)]*\))? )*?)(constant|global) (.*)")
_AFTER_VALUE = re.compile(r"(?:, (?:align \d+|![\w.]+ !\d+|comdat[^,]*))+\s*$")
_ARRAY = re.compile(r"\[(\d+) x (.*)\]")
# `i16 -3`, `[18 x i8] zeroinitializer` or `[3 x i8] c"\01\02\03"`
_INTEGERS = re.compile(r'i(\d+) (-?\d+)|\[(\d+) x i(\d+)\] zeroinitializer|\[\d+ x i8\] c"([^"]*)"')
_PUNCTUATION = re.compile(r"(?:\[\d+ x i\d+\]|i\d+|[][<>{}, ])*")
_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}


class Variables:
    def __init__(self, module: Module) -> None:
        self._module = module

    @cached_property
    def _layout(self) -> list[str]:
        found = (e for e in self._module.entities() if e.startswith("target datalayout"))
        return next(found, '""').split('"')[1].split("-")

    @property
    def is_big_endian(self) -> bool:
        return "E" in self._layout

    @cached_property
    def pointer_bits(self) -> int:
        return next((int(part.split(":")[1]) for part in self._layout if part.startswith(("p:", "p0:"))), 64)

    def bits(self, type_: str) -> int | None:
        """The width of an integer, floating-point or pointer type. None for any other."""
        if type_[:1] == "i" and type_[1:].isdecimal():
            return int(type_[1:])
        return self.pointer_bits if type_ == "ptr" else _FLOAT_BITS.get(type_)

    def stride(self, type_: str) -> int | None:
        """The bytes from one element to the next in an array of this type. None if alignment would matter."""
        if (element := element_type(type_)) and (inner := self.stride(element)):
            return inner * int(type_[1:].partition(" ")[0])
        bits = self.bits(type_)
        return bits // 8 if bits in (8, 16, 32, 64, 128) else None

    @cached_property
    def _matches(self) -> dict[str, re.Match[str]]:
        found = (_VARIABLE.match(entity) for entity in self._module.entities() if entity[:1] == "@")
        return {name_of(match[1]): match for match in found if match}

    @cached_property
    def values(self) -> dict[str, str]:
        """Each variable's type and initialiser, as written."""
        return {name: _AFTER_VALUE.sub("", match[4]) for name, match in self._matches.items()}

    def is_anonymous(self, name: str) -> bool:
        """Whether it is a private constant, such as a string literal, whose name means nothing."""
        match = self._matches.get(name)
        return bool(match and match[3] == "constant" and "private" in match[2])

    def constant_bytes(self, name: str) -> bytes | None:
        """The bytes of a constant array whose integers all have one width. None for any other variable."""
        match = self._matches.get(name)
        if not match or match[3] != "constant" or re.search(r"weak |linkonce |external", match[2]):
            return None
        value = self.values[name]
        widths = set(re.findall(r"\bi(\d+)\b", re.sub(r'c"[^"]*"', "", value)))
        if len(widths) != 1 or int(*widths) % 8 or not _PUNCTUATION.fullmatch(_INTEGERS.sub("", value)):
            return None
        size, data = int(*widths) // 8, b""
        for _, number, zeros, _, text in _INTEGERS.findall(value):
            if number:
                data += (int(number) % 256**size).to_bytes(size, "big" if self.is_big_endian else "little")
            else:
                data += bytes(int(zeros) * size) if zeros else unescape(text).encode(errors="surrogateescape")
        return data

    def may_be_replaced(self, function: str) -> bool:
        """Whether the linker may choose a definition that does something else."""
        definition = self._module.definition(function)
        return not definition or bool(re.match(r"\s*define (?:weak|linkonce) ", definition.text))


def element_type(type_: str) -> str:
    """The type of an array's elements. Empty for any other type."""
    return match[2] if (match := _ARRAY.fullmatch(type_)) else ""
