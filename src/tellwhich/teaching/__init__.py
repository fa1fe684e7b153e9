"""Guessing at the rows that nobody has labelled, so that any family can learn from them too."""
