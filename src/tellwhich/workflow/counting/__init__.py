"""`count`: from a model and some rows to each label's share, by group and by period."""
