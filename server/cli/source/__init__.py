"""`mirls explain` on C, C++, Rust and LLVM IR."""
