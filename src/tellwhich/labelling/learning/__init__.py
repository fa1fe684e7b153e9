"""The quick model that learns while a person labels, and the figures that come from it."""
