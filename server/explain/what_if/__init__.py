"""Changes under which a kept branch converts, and the shortcuts that make trying them cheap."""
