"""A vector for each word."""
