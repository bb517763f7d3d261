"""Files as people save them, decoded so that they can be written back as they were."""

from json import detect_encoding
from typing import NamedTuple


class NotText(ValueError):
    pass


class Source(NamedTuple):
    text: str
    encoding: str = "utf-8"

    def encode(self) -> bytes:
        return self.text.encode(self.encoding, "surrogateescape")


def decode(data: bytes) -> Source:
    """PowerShell's `>` writes UTF-16. Stray bytes, such as Latin-1 in a comment, pass through."""
    try:
        text = data.decode(encoding := detect_encoding(data), "surrogateescape")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise NotText("a binary file, not MIR text")
    return Source(text, encoding)
