"""The one reader of LLVM IR."""
