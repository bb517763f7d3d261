"""What LLVM prints between its passes, whether it is a file that a user opens or a compiler's stream."""
