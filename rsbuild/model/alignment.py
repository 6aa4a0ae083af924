"""Sizes and offsets that keep to an alignment."""


def round_up(size: int, alignment: int) -> int:
    return (size + alignment - 1) // alignment * alignment
