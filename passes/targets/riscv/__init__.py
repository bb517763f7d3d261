"""RISC-V: selects that become branches."""
