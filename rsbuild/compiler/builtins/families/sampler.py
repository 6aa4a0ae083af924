"""rsSample: filtered reads of 8-bit and 565 textures.

Every branch and loop here depends on the sampler and the texture alone, so all the cells of a launch take the same
path. Coordinates stay floats until they are clamped, as vector units cannot divide integers.
"""

from __future__ import annotations

from functools import partial, reduce
from itertools import product
from operator import add, mul, or_

from rsbuild.compiler.builtins.catalog import builtin
from rsbuild.compiler.builtins.expr import Expr, choose, vector, where
from rsbuild.compiler.builtins.families.allocation import cell, layout_of
from rsbuild.compiler.builtins.families.common import clamp, minimum
from rsbuild.compiler.builtins.families.conversion import LEVEL
from rsbuild.compiler.builtins.families.objects import element_of
from rsbuild.compiler.builtins.families.rounding import floor, round_half_away
from rsbuild.compiler.builtins.memory import Address, temporary
from rsbuild.model.abi import ObjectLayout
from rsbuild.model.abi.numbers import AllocationUsage, DataKind, ElementType, SamplerValue
from rsbuild.model.mangling import MangledType

_PIXEL, _PIXEL_SIZE = MangledType("uchar", 4), 4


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
        """The nearest texel, or the weighted sum of the two or four around `at`."""
        image, builder = self._allocation + level * self._layout.level_size, at.body.builder
        sizes = vector(image.field(offset).bits for offset in (self._layout.dim_x, self._layout.dim_y)[: at.lanes])
        extent = sizes.to("float")
        position = at * extent - where(linear, at[0].like(0.5), 0)
        corner = floor(position)
        beyond = where(linear, position - corner, 0)
        is_usual = linear & self._kind.equals(DataKind.RGBA) & self._size.equals(_PIXEL_SIZE) & self._clamps(at.lanes)
        usual = partial(_blend_pixels, image, corner, beyond, extent)
        total = temporary(choose(is_usual, usual, at.body.number("float", 0, 4), likely=True))
        taps = where(is_usual, 0, where(linear, level.like(1 << at.lanes), 1))
        with builder.loop(level.like(0).value, taps.value) as index:
            steps = vector((level.wrap(index) >> axis) & 1 for axis in range(at.lanes))
            places = map(_wrapped, corner + steps.bits.to("float"), extent, self._wraps)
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


def _blend_pixels(image: Address, corner: Expr, beyond: Expr, extent: Expr) -> Expr:
    """What the loop in `filtered` computes for RGBA pixels and clamped edges, with whole pixels and no branch."""
    sides = [
        [(_clamped(start, size), 1 - share), (_clamped(start + 1, size), share)]
        for start, share, size in zip(corner, beyond, extent, strict=True)
    ]
    terms = []
    for tap in product(*reversed(sides)):  # so that x changes fastest
        places, weights = zip(*reversed(tap), strict=True)
        pixel = cell(image, _PIXEL_SIZE, *places).to(_PIXEL).load()
        terms.append(reduce(mul, weights, pixel.to("float")))
    return reduce(add, terms)


def _from_565(pixel: Expr) -> Expr:
    fields = (pixel >> 11, 5), ((pixel >> 5) & 63, 6), (pixel & 31, 5)
    return vector(value << 8 - bits | value >> 2 * bits - 8 for value, bits in fields)


def _wrapped(index: Expr, size: Expr, mode: Expr) -> Expr:
    mirrored = mode.equals(SamplerValue.MIRRORED_REPEAT)
    period = where(mirrored, size * 2, size)
    repeated = index - floor((index + 0.5) / period) * period
    repeated = where(repeated < size, repeated, period - 1 - repeated)
    return _clamped(where(_repeats(mode), repeated, index), size)


def _repeats(mode: Expr) -> Expr:
    return mode.equals(SamplerValue.MIRRORED_REPEAT) | mode.equals(SamplerValue.WRAP)


def _clamped(index: Expr, size: Expr) -> Expr:
    return clamp(index, 0, where(size > 1, size - 1, 0)).to("int")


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

    def levels() -> Expr:
        if detail is not None:
            return _across_levels(texture, allocation, sampler, at, detail)
        linear = sampler.field(ObjectLayout(body.target).magnification).differs(SamplerValue.NEAREST)
        return texture.filtered(at, body.number("int", 0), linear)

    return choose(texture.usable, levels, body.number("float", 0, 4)) * LEVEL
