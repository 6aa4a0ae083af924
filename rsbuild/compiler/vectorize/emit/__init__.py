"""Writes the vector loop that a plan describes."""
