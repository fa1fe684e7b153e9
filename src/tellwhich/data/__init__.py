"""A file becomes a Dataset, and answers become a file."""
