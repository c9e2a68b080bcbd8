"""A user's table: reading it, and turning its columns into numbers."""
