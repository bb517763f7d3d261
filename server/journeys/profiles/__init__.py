"""Which branches matter: measured mispredictions, the compiler's own profile, and loop depth."""
