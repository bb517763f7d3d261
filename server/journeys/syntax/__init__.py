"""Syntax trees of C, C++ and Rust files, with positions as the compiler counts them."""
