"""The one reader of MIR's syntax: the tree-sitter grammar, and what a line says."""
