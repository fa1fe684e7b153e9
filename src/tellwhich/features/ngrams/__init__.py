"""Words and n-grams: the kernel that finds them, their counts, and their weights."""
