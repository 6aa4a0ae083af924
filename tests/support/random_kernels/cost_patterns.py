"""Patterns for large blocks that are cleared, and for choices that a whole row shares."""

from tests.support.random_kernels.registry import declare, pattern

declare("typedef struct { int words[67]; } Block67;")


@pattern
def cleared_block(writer):
    """Neighbouring cells' blocks overlap, so the order of their stores shows."""
    writer.writes = True
    start, kept = writer.pick(("x", "(x & 3)", "(x * 67)")), writer.pick((0, 33, 66))
    fill = f"Block67 *block = (Block67 *)(bound + {start}); *block = (Block67){{0}}; block->words[{kept}] = a;"
    return f"if ({start} + 67 <= W * height) {{ {fill} }}"


@pattern
def choice_for_row(writer):
    low, high = writer.pick(("0.0f", "1.0f")), writer.pick(("2.0f", "6.0f"))
    wrapped = f"float h = scale * knob; if (h > {high}) h -= {high}; else if (h < {low}) h += {high} + y;"
    return f"{wrapped} f = h < 1.0f ? f * 0.5f + h : h < 3.0f ? f : -f;"


@pattern(weight=2)
def straggler(writer):
    """A loop that is long in a few cells, so that some chunks are given up and others have company in it."""
    rare = writer.pick(("(a & 15) == 3", "x % 29 == 5", "(x + y) % 11 == 0", "x + 2 == W"))
    rounds = f"{rare} ? {writer.pick((12, 13, 14, 40))} : {writer.pick(('1', '(b & 3)'))}"
    step = writer.pick(("c = (c * 3 + (c >> 5) + n) & 0xffff;", "c ^= table[(c + n) & 63];"))
    return f"c &= 0xffff; for (int n = 0, end = {rounds}; n < end; n++) {step}"
