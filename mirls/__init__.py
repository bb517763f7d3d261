"""A language server for LLVM Machine IR that explains if-conversion."""

__version__ = "0.1.0"
