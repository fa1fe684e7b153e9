"""Families that train with PyTorch. Their settings import without it; `loop`, `networks` and `export` need it."""
