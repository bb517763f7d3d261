"""What LLVM knows about each target: opcodes, registers, CPUs and scheduling models."""
