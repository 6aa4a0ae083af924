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
    gate = choice(["", "", "if (a & 64) ", "if (t > 7.0f) ", "if (t < 7.0f) "])
    chain = f"float t = clamp({start}, -8.0f, 8.0f), kept = t; {gate}{{ {steps} }}"
    return f"{{ {chain} f = t; v.y = kept; c += (int)(t * 64.0f); }}"


@pattern
def rare_arguments(writer):
    """Zero, negative and huge arguments are frequent here, so most chunks mend some of their lanes."""
    writer.is_approximate = True
    x = writer.pick(["f", "(a & 7) - 2.0f", "p.y * 0.25f", "(b & 3) * 1e38f * 2.0f", "fabs(f) + 0.5f"])
    y = writer.pick(["2.2f", "3.0f", "-0.5f", "(c & 7) - 3.0f", "v.x", "(p.z & 63) * 0.5f"])
    call = writer.pick([f"pow({x}, {y})", f"log({x})", f"log2({x})", f"rsqrt({x})", f"atan({x})", f"exp({x})"])
    return f"{{ float t = {call}; a += t != t; f = clamp(t, -64.0f, 64.0f); }}"


@pattern
def curve_of_whole_pixel(writer):
    writer.is_approximate = True
    call = writer.pick(["exp(-2.5f * t)", "log(t + 1.0f)", "pow(t, (float4)0.45f)", "pow(t - 0.25f, (float4)3.0f)"])
    return f"{{ float4 t = convert_float4(p) / 255.0f; p = convert_uchar4(clamp({call} * 255.0f, 0.0f, 255.0f)); }}"
