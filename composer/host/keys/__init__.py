"""What may name a key, and the file of keys in DSH's format."""
