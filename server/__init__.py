"""What people see: explanations, editor features, the LSP adapter and the command line."""
