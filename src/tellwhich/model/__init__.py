"""A trained model: predicting with it, explaining it, and its file."""
