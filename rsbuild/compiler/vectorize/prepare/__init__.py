"""Rewrites a cell into the plain form that the analyses read."""
