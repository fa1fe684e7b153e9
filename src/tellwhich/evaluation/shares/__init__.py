"""Each label's share of some rows, with the model's errors taken out."""
