"""The runtime's objects, laid out as libRSSupport.so has them wherever compiled code looks.

Each begins with bytes that are private to the runtime. Ours keeps its `struct object` there.
"""

from __future__ import annotations

from functools import cache

from rsbuild.model.abi.limits import MAX_LEVELS
from rsbuild.model.abi.structs import Members, Struct
from rsbuild.model.target import Target

_STATE_OFFSETS = {32: 36, 64: 64}  # where those bytes end in an element, a type or a sampler

LEVEL = Struct(
    "level", Members("char *", "data"), Members("size_t", "stride"), Members("uint32_t", "width height depth")
)


@cache
def handle_struct(bits: int) -> Struct:
    """What a script holds in place of an object, such as an rs_allocation: one word, or four on 64-bit targets."""
    spare = [Members("void *", "spare", count=3)] if bits == 64 else []
    return Struct("handle", Members("void *", "object"), *spare)


def handle_size(bits: int) -> int:
    return handle_struct(bits).size(bits)


@cache
def element_struct(bits: int) -> Struct:
    return Struct(
        "element",
        Members("uint32_t", "type kind lanes size", at=_STATE_OFFSETS[bits]),
        Members("struct element **", "fields"),
        Members("uint32_t *", "field_counts"),
        Members("char **", "field_names"),
        Members("uint32_t *", "field_name_sizes field_offsets"),
        Members("uint32_t", "field_count"),
    )


@cache
def type_struct(bits: int) -> Struct:
    return Struct(
        "type",
        Members("struct element *", "element", at=_STATE_OFFSETS[bits]),
        Members("uint32_t", "width height depth"),
        Members("void *", "unused", count=4),
        Members("uint32_t", "level_count yuv"),
        Members("bool", "mipmaps faces"),
    )


@cache
def sampler_struct(bits: int) -> Struct:
    return Struct(
        "sampler",
        Members("uint32_t", "magnification minification wrap_s wrap_t wrap_r", at=_STATE_OFFSETS[bits]),
        Members("float", "anisotropy"),
    )


def allocation_struct(target: Target) -> Struct:
    return _allocation_struct(target.allocation_state_offset, target.allocation_lod_offset)


@cache
def _allocation_struct(state_offset: int, levels_offset: int) -> Struct:
    return Struct(
        "allocation",
        Members("struct type *", "type", at=state_offset),
        Members("uint32_t", "usage mipmap_control yuv cell_size"),
        Members("bool", "mipmaps faces"),
        Members(LEVEL, "levels", "of detail; or for a YUV frame, its Y, U and V", count=MAX_LEVELS, at=levels_offset),
        Members("size_t", "face_size"),
        Members("uint32_t", "level_count face_count yuv_shift yuv_step"),
        Members("void *", "storage", "if the runtime made it", heading="Only our runtime has the rest."),
        Members(
            "const struct frame_reader *", "misreaders", "what would take the application's plain cells for a frame"
        ),
        Members("size_t", "counted_bytes", "its share of library.live_bytes"),
        Members("struct allocation *", "parent", "of an adapter"),
        Members("struct allocation *", "earlier", "what it was before it was resized, if that may still be looked at"),
        Members("bool", "is_viewed", "a ByteBuffer has pointed into it"),
        Members("bool", "is_lost", "the memory that it lay over is gone, and it has zeros of its own"),
        Members("uint32_t", "moves", "how often its cells have moved; an adapter starts with its parent's count"),
        Members("void (*{})(void *user, int change)", "hold"),
        Members("void *", "user"),
    )


class AllocationLayout:
    """The byte offsets that compiled code reads. `data` to `dim_z` are level 0's; levels are `level_size` apart."""

    def __init__(self, target: Target) -> None:
        own, level = allocation_struct(target).offsets(target.bits), LEVEL.offsets(target.bits)
        self.type, self.usage, self.cell_size = own["type"], own["usage"], own["cell_size"]
        self.has_mipmaps, self.has_faces = own["mipmaps"], own["faces"]
        self.data, self.stride = (own["levels"] + level[name] for name in ("data", "stride"))
        self.dim_x, self.dim_y, self.dim_z = (own["levels"] + level[name] for name in ("width", "height", "depth"))
        self.level_size = LEVEL.size(target.bits)
        self.yuv_shift, self.yuv_step = own["yuv_shift"], own["yuv_step"]
        self.size = self.yuv_step + 4  # of the part that compiled code reads


class ObjectLayout:
    """The byte offsets that compiled code reads in a type, an element and a sampler."""

    def __init__(self, target: Target) -> None:
        bits = target.bits
        self.word = bits // 8
        type = type_struct(bits).offsets(bits)
        self.element, self.level_count = type["element"], type["level_count"]
        element = element_struct(bits).offsets(bits)
        self.data_type, self.data_kind = element["type"], element["kind"]
        self.vector_size, self.size = element["lanes"], element["size"]
        self.field_count, self.fields = element["field_count"], element["fields"]
        self.field_names, self.field_name_lengths = element["field_names"], element["field_name_sizes"]
        self.field_array_sizes, self.field_offsets = element["field_counts"], element["field_offsets"]
        sampler = sampler_struct(bits).offsets(bits)
        self.magnification, self.minification = sampler["magnification"], sampler["minification"]
        self.wrap_s, self.wrap_t, self.anisotropy = sampler["wrap_s"], sampler["wrap_t"], sampler["anisotropy"]
