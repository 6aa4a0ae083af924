"""rsSample: filtered reads of 8-bit and 565 textures.

All but one short branch depend on the sampler and the texture alone, so the cells of a launch take the same path.
Coordinates stay floats until they are clamped, as vector units cannot divide integers.
"""

from __future__ import annotations

from functools import partial, reduce
from itertools import product
from operator import add, mul, or_

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, choose, vector, where
from rsbuild.compiler.builtins.families.allocation import cell, layout_of
from rsbuild.compiler.builtins.families.common import clamp, maximum, minimum
from rsbuild.compiler.builtins.families.conversion import LEVEL
from rsbuild.compiler.builtins.families.objects import element_of
from rsbuild.compiler.builtins.families.rounding import floor, round_half_away
from rsbuild.compiler.builtins.floats import at_most, is_full, mad
from rsbuild.compiler.builtins.memory import Address, ir_type, temporary
from rsbuild.compiler.ir.opcodes import Op
from rsbuild.model.abi import ObjectLayout
from rsbuild.model.abi.numbers import AllocationUsage, DataKind, ElementType, SamplerValue
from rsbuild.model.mangling import MangledType

_PIXEL, _WORD, _PIXEL_SIZE = MangledType("uchar", 4), MangledType("uint"), 4
_LARGEST_EXACT = 2**24  # of the sizes that a float holds


class _Texture:
    def __init__(self, allocation: Address, sampler: Address) -> None:
        self._layout, objects = layout_of(allocation), ObjectLayout(allocation.body.target)
        element = element_of(allocation)
        self._allocation = allocation
        self._kind, self._size = element.field(objects.data_kind), allocation.field(self._layout.cell_size)
        self._packed = element.field(objects.data_type).equals(ElementType.UNSIGNED_5_6_5)
        self._wraps = sampler.field(objects.wrap_s), sampler.field(objects.wrap_t)
        usage = allocation.field(self._layout.usage)
        self.usable = (
            (usage & AllocationUsage.TEXTURE).differs(0) & (self._kind >= DataKind.L) & (self._kind <= DataKind.RGBA)
        )

    def filtered(self, at: Expr, level: Expr, linear: Expr) -> Expr:
        """The nearest texel, or the weighted sum of the two or four around `at`. Zero if this is no texture."""
        image, builder = self._allocation + level * self._layout.level_size, at.body.builder
        sizes = vector(image.field(offset).bits for offset in (self._layout.dim_x, self._layout.dim_y)[: at.lanes])
        extent = sizes.to("float")
        position = at * extent - where(linear, at[0].like(0.5), 0)
        has_pixels = self.usable & self._kind.equals(DataKind.RGBA) & self._size.equals(_PIXEL_SIZE)
        has_odd_size = ((sizes < 2) | (sizes > _LARGEST_EXACT)).any()
        is_usual = linear & has_pixels & self._clamps(at.lanes) & ~has_odd_size
        usual = partial(_blend_exactly if is_full(at) else _blend_quickly, image, position, extent)
        total = temporary(choose(is_usual, usual, at.body.number("float", 0, 4), likely=True))
        taps = where(is_usual | ~self.usable, 0, where(linear, level.like(1 << at.lanes), 1))
        with builder.loop(level.like(0).value, taps.value) as index:
            corner = floor(position)
            beyond = where(linear, position - corner, 0)
            steps = vector((level.wrap(index) >> axis) & 1 for axis in range(at.lanes))
            places = map(_wrapped, corner + steps.bits.to("float"), sizes, self._wraps)
            texel = self._texel(cell(image, self._size, *places))
            for weight in where(steps.equals(0), 1 - beyond, beyond):
                texel *= weight
            total.store(total.load() + texel)
        return total.load()

    def _clamps(self, axes: int) -> Expr:
        return ~reduce(or_, map(_repeats, self._wraps[:axes]))

    def _texel(self, address: Address) -> Expr:
        """Red, green, blue and alpha, from 0 to 255."""
        kind = self._kind
        coloured, only_alpha = kind >= DataKind.RGB, kind.equals(DataKind.A)
        has_alpha = only_alpha | kind.equals(DataKind.LA) | kind.equals(DataKind.RGBA)
        red, green, blue, alpha = (
            address.field(minimum(offset, self._size - 1), MangledType("uchar")).to("int")
            for offset in (*(where(coloured, kind.like(n), 0) for n in range(3)), kind.like(3))
        )
        colour = where(self._packed, _from_565(red | green << 8), where(only_alpha, 0, vector([red, green, blue])))
        return vector([*colour, where(has_alpha, alpha, 255)]).to("float")


def _square(image: Address, start: Expr) -> Expr:
    """The two or four pixels from a place on, each as one word. They lie side by side, so one load serves each two."""
    first = cell(image, _PIXEL_SIZE, *start)
    rows = [first] if start.lanes == 1 else [first, first + image.field(layout_of(image).stride)]
    return vector((row + offset).to(_WORD).load() for row in rows for offset in (0, _PIXEL_SIZE))


def _channels(word: Expr) -> Expr:
    return word.wrap(word.body.builder.cast(Op.BITCAST, word.value, ir_type(_PIXEL))).to("float")


def _weights(beyond: Expr) -> list[tuple[Expr, ...]]:
    """For each pixel of a square, its share along x and then along y."""
    return [shares[::-1] for shares in product(*reversed([(1 - share, share) for share in beyond]))]


def _blend_exactly(image: Address, position: Expr, extent: Expr) -> Expr:
    """What the loop in `filtered` computes for RGBA pixels and clamped edges, to the bit."""
    corner = floor(position)
    start = clamp(corner, 0, extent - 2)
    inside = _square(image, start.to("int"))

    def at_edge() -> Expr:
        """Before the first pixel both taps are the first, and from the last on both are the last."""
        words = list(inside)
        for axis, (wanted, taken) in enumerate(zip(corner, start, strict=True)):
            other = [words[n ^ 1 << axis] for n in range(len(words))]
            is_lost = wanted > taken, wanted < taken
            words = [where(is_lost[n >> axis & 1], other[n], word) for n, word in enumerate(words)]
        return vector(words)

    words = choose(corner.differs(start).any(), at_edge, inside, likely=False)
    terms = zip(words, _weights(position - corner), strict=True)
    return reduce(add, (reduce(mul, shares, _channels(word)) for word, shares in terms))


def _blend_quickly(image: Address, position: Expr, extent: Expr) -> Expr:
    """The same but for rounding. Past an edge, one pixel of the square gets all the weight."""
    within = where(position < 0, 0, position)
    start = minimum(within, extent - 2).to("int")  # even of NaN
    beyond = at_most(within - start.to("float"), 1)
    terms = zip(_square(image, start), _weights(beyond), strict=True)
    (first, weight), *others = ((_channels(word), reduce(mul, shares)) for word, shares in terms)
    return reduce(lambda total, term: mad(term[0], term[1], total), others, first * weight)


def _from_565(pixel: Expr) -> Expr:
    fields = (pixel >> 11, 5), ((pixel >> 5) & 63, 6), (pixel & 31, 5)
    return vector(value << 8 - bits | value >> 2 * bits - 8 for value, bits in fields)


def _wrapped(index: Expr, count: Expr, mode: Expr) -> Expr:
    size, mirrored = count.to("float"), mode.equals(SamplerValue.MIRRORED_REPEAT)
    period = where(mirrored, size * 2, size)
    repeated = index - floor((index + 0.5) / period) * period
    repeated = where(repeated < size, repeated, period - 1 - repeated)
    # A large count is rounded as a float, so it is the integer that is kept inside.
    return minimum(clamp(where(_repeats(mode), repeated, index), 0, size).to("int"), maximum(count - 1, 0))


def _repeats(mode: Expr) -> Expr:
    return mode.equals(SamplerValue.MIRRORED_REPEAT) | mode.equals(SamplerValue.WRAP)


def _across_levels(texture: _Texture, allocation: Address, sampler: Address, at: Expr, detail: Expr) -> Expr:
    objects, builder = ObjectLayout(at.body.target), at.body.builder
    minification, shrunk = sampler.field(objects.minification), detail > 0
    blended = shrunk & minification.equals(SamplerValue.LINEAR_MIP_LINEAR)
    mipmapped = blended | (shrunk & minification.equals(SamplerValue.LINEAR_MIP_NEAREST))
    linear = where(shrunk, mipmapped, sampler.field(objects.magnification).differs(SamplerValue.NEAREST))
    last = allocation.follow(layout_of(allocation).type).field(objects.level_count).bits - 1
    detail = where(mipmapped, minimum(detail, last.to("float")), 0)
    first = where(blended, floor(detail), round_half_away(detail))
    beyond = where(blended, detail - first, 0)
    total = temporary(at.body.number("float", 0, 4))
    with builder.loop(last.like(0).value, where(beyond > 0, last.like(2), 1).value) as index:
        step = last.wrap(index)
        texel = texture.filtered(at, first.to("int") + step, linear)
        total.store(total.load() + texel * where(step.equals(0), 1 - beyond, beyond))
    return total.load()


@builtin("rsSample", "rs_allocation rs_sampler float|float2 float?")
def sample(allocation: Address, sampler: Address, at: Expr, detail: Expr | None = None) -> Expr:
    """Zero for an allocation that is not a texture."""
    texture, body = _Texture(allocation, sampler), at.body
    if detail is not None:
        levels = partial(_across_levels, texture, allocation, sampler, at, detail)
        return choose(texture.usable, levels, body.number("float", 0, 4)) * LEVEL
    linear = sampler.field(ObjectLayout(body.target).magnification).differs(SamplerValue.NEAREST)
    return texture.filtered(at, body.number("int", 0), linear) * LEVEL
