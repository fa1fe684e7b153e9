"""The steps that a user asks for, each as one function."""
