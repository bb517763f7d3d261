"""Sizes far beyond real use, past which mirls refuses at once instead of running out of time or memory."""

FILE_BYTES = 512 * 2**20
LINE_CHARACTERS = 4 * 2**20
BLOCKS = 250_000
"""In one function."""

FILE_TOO_LARGE = f"the file is larger than mirls's limit of {FILE_BYTES >> 20} MiB"
LINE_TOO_LONG = f"the line is longer than mirls's limit of {LINE_CHARACTERS:,} characters"
TOO_MANY_BLOCKS = f"the function has more blocks than mirls's limit of {BLOCKS:,}"
INLINING_DEPTH = 128
"""Of a function that is followed. A dump lists every call for each instruction, so it grows as the square."""
