"""Families that train with PyTorch.

`settings`, `base`, `mlp`, `sequence` and `finetune` can be imported without it. The other modules need it.
"""
