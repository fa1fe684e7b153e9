"""The labelling page: a person's work, a model that learns from it, and the server between them and the page."""
