"""What a model may keep of a text, so that no one text can be read back from it."""
