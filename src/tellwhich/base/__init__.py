"""What every layer stands on, and knows nothing of texts or models."""
