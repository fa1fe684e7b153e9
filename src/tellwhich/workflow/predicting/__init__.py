"""`predict`: a table in, and the same table out with a model's answers, here or on a cluster."""
