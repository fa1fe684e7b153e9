"""One writer per format. Each takes a Form, batches of rows, and the scratch file from `files.replacing`."""
