"""How alike texts are: copies, related rows, and texts unlike any in training."""
