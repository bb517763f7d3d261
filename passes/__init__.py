"""What happens to MIR: the pass manager, analyses, transforms and target hooks."""
