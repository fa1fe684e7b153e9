"""Pretrained encoders: fetching one, and running it without PyTorch."""
