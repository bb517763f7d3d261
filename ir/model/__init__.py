"""Machine functions, blocks, instructions and operands."""
