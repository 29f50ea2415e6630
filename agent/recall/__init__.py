"""Searching what a person has said and read: by keywords, and by meaning where the `semantic` extra is installed."""
