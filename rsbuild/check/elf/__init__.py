"""Reads ELF libraries as the loader does."""
