"""X86: CMOV, and the pass that turns it back into a branch."""
