"""Builds `ir/target/data` from libLLVM. Only maintainers run it; see docs/tables.md."""
