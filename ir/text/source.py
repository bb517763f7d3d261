"""Files as people save them, decoded so that writing them back gives the same bytes."""

import codecs
from typing import NamedTuple


class NotText(ValueError):
    pass


class Source(NamedTuple):
    text: str
    encoding: str

    def encode(self) -> bytes:
        return self.text.encode(self.encoding, "surrogateescape")


def decode(data: bytes) -> Source:
    """UTF-16 by its byte-order mark, else UTF-8, with stray bytes such as Latin-1 passed through."""
    for mark, encoding in ((codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be")):
        if data.startswith(mark):
            try:
                return Source(data.decode(encoding), encoding)
            except UnicodeDecodeError:
                raise NotText("not valid UTF-16, although it starts with that byte-order mark") from None
    if b"\0" in data:
        raise NotText("a binary file, not MIR text")
    return Source(data.decode("utf-8", "surrogateescape"), "utf-8")
