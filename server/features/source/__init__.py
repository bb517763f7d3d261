"""C, C++ and Rust files in an editor, and the ways between them and MIR."""
