"""Bringing together all that `train` learns from: files, sheets, unlabelled texts and the classes that are named."""
