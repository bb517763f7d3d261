"""C, C++, Rust and LLVM IR files, which the server follows through the user's compiler."""
