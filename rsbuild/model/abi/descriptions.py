"""What an application passes to the runtime. Programs are compiled against these, so none of them may change."""

from __future__ import annotations

from rsbuild.model.abi.structs import Members, Struct

ELEMENT = Struct(
    "rsbuild_element",
    Members("uint32_t", "type", "such as RSBUILD_U8; RSBUILD_UNTYPED for a struct"),
    Members("uint32_t", "kind", "such as RSBUILD_PIXEL_RGBA, or 0"),
    Members("uint32_t", "lanes", "1 to 4"),
    Members("uint32_t", "size", "of a struct, in bytes"),
    Members("size_t", "field_count"),
    Members("const struct rsbuild_field *", "fields"),
)
FIELD = Struct(
    "rsbuild_field",
    Members("const char *", "name"),
    Members("const rsbuild_element *", "element"),
    Members("uint32_t", "offset count"),
)
BUFFER = Struct(
    "rsbuild_buffer",
    Members("void *", "data"),
    Members("size_t", "stride", "bytes from one row to the next; 0 if rows have no padding"),
    Members("uint32_t", "width height depth", "in cells; 0 for a dimension that the buffer lacks"),
    Members("uint32_t", "cell_size", "in bytes; a 3-vector takes the room of 4 lanes"),
    Members(
        "const rsbuild_element *",
        "element",
        heading="The rest is optional, and read only for a variable or an invokable's argument.",
    ),
    Members("uint32_t", "yuv", "RSBUILD_YUV_*: chroma planes follow the `height` rows of luma"),
    Members(
        "void (*{})(void *user, int change)", "hold", "gets 1 when the script takes the memory, -1 when it lets go"
    ),
    Members("void *", "user"),
)
RANGE = Struct("rsbuild_range", Members("uint32_t", "x_begin x_end y_begin y_end z_begin z_end"))
NDRANGE = Struct(
    "rsbuild_ndrange",
    Members("uint32_t", "dimensions"),
    Members("size_t", "global_size local_size global_offset", count=3),
)
SAMPLER = Struct(
    "rsbuild_sampler",
    Members("uint32_t", "minification magnification", "such as RSBUILD_LINEAR"),
    Members("uint32_t", "wrap_s wrap_t", "such as RSBUILD_CLAMP"),
    Members("float", "anisotropy"),
)
PLANE = Struct(
    "rsbuild_plane",
    Members("const void *", "data"),
    Members("size_t", "row_stride pixel_stride", "in bytes; U and V have the same pixel_stride"),
)
FRAME = Struct("rsbuild_frame", Members(BUFFER, "buffer", "the luma"), Members(PLANE, "u v"))
