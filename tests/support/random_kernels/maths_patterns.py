"""Long chains of floats, which are cut into stages, and the builtins that have a branch for rare arguments."""

from tests.support.random_kernels.registry import pattern

_STEPS = (
    "t = sqrt(t * t + 1.5f);",
    "t = 3.0f / (t * t + 0.75f);",
    "t = ((t * 0.125f + 0.5f) * 0.25f - 1.0f) * 0.75f + kept * 0.0625f;",
    "t = t > 1.25f ? t - floor(t) : t * 0.5f;",
    "kept = t; t = (t + 2.0f) * (t - 1.0f) / (t * t + 4.0f);",
)


@pattern
def long_chain(writer):
    choice = writer.random.choice
    start = choice(["f", "(a & 63) * 0.25f", "p.x * 0.03125f", "(b & 7) - f"])
    steps = " ".join(choice(_STEPS) for _ in range(writer.random.randint(8, 20)))
    return f"{{ float t = clamp({start}, -8.0f, 8.0f), kept = t; {steps} f = t; v.y = kept; c += (int)(t * 64.0f); }}"
