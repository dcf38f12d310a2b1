"""Find and read the local files that a user or a model names."""
