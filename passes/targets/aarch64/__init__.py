"""AArch64: CSEL, its folded forms, and FCSEL."""
