"""A model at work: behind HTTP, or across a cluster."""
