"""The page, the server that gives it out, and the JSON between the two."""
