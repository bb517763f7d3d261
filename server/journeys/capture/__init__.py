"""Makes the compiler show its work, at a price that a person will wait for."""
