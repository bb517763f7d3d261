"""Files as people save them, decoded so that writing them back gives the same bytes."""

from typing import NamedTuple


class NotText(ValueError):
    pass


class Source(NamedTuple):
    text: str

    def encode(self) -> bytes:
        return self.text.encode("utf-8", "surrogateescape")


def decode(data: bytes) -> Source:
    """As UTF-8, like llc. Stray bytes, such as Latin-1 in a comment, pass through."""
    if b"\0" in data:
        raise NotText("a binary file or UTF-16; MIR is UTF-8 text")
    return Source(data.decode("utf-8", "surrogateescape"))
