"""Widening: runs N cells of a row at once, one to each lane of the target's vectors. `widen.py` lists its passes."""
