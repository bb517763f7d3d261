"""Changing a function while its edges, probabilities and liveness stay right."""
