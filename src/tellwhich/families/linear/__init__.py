"""The linear families, and their solver in memory and on shards."""
