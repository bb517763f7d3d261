"""What MIR is: its grammar, documents, model, printer and target tables."""
