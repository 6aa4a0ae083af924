"""The native methods behind the Java API, from which come Native.java, their C prototypes and the exports."""

from __future__ import annotations

import textwrap
from typing import NamedTuple

PACKAGE = "androidx.renderscript"
JNI_PREFIX = f"Java_{PACKAGE.replace('.', '_')}_Native_"
_C_TYPES = {"void": "void", "int": "int32_t", "long": "int64_t", "float": "float", "boolean": "jboolean"}

_CLASS_COMMENT = """\
The runtime, in librsbuild.so. Written by rsbuild; do not edit.

Every call finishes its work before it returns, and may come from any thread. An object is known by its id, which is
never 0; where an object is optional, 0 stands for none. In packed bytes, an object is its id in the first four
bytes of a handle.

A dead id throws RSInvalidStateException, any other bad argument RSIllegalArgumentException, and a lack of memory
RSDriverException. A script that makes a call which RenderScript forbids throws a plain RSRuntimeException.

A box is {x, y, z, lod, face, width, height, depth}. A height of 0 means a run of `width` cells that starts at x, y,
z and goes on from row to row; in a YUV allocation it goes on into the chroma. A depth of 0 counts as 1."""


class NativeMethod(NamedTuple):
    declaration: str  # as Java has it
    comment: str = ""

    @property
    def result(self) -> str:
        return self.declaration.split()[0]

    @property
    def name(self) -> str:
        return self.declaration.partition("(")[0].split()[1]

    @property
    def parameter_types(self) -> list[str]:
        parameters = self.declaration.partition("(")[2].removesuffix(")")
        return [parameter.split()[0] for parameter in parameters.split(",") if parameter]


METHODS = tuple(
    NativeMethod(*entry)
    for entry in (
        ("int pointerSize()",),
        ("long liveBytes()", "The native memory of all objects and scripts, which the collector cannot see."),
        ("void useThreads(int count)", "The most threads that a launch may use; 0 is one for each core."),
        ("void drop(int id)", "Ends the id. The object lives on while a script or another object holds it."),
        # Making objects
        ("int newElement(int type, int kind, int lanes)",),
        (
            "int newStruct(int[] elements, String[] names, int[] counts, int[] offsets, int size)",
            "Without padding fields.",
        ),
        ("int newType(int element, int x, int y, int z, boolean mipmaps, boolean faces, int yuv)",),
        ("int newSampler(int min, int mag, int wrapS, int wrapT, int wrapR, float anisotropy)",),
        (
            "int newAllocation(int type, int mipmapControl, int usage)",
            "Zeroed. Its rows have no padding, but for YV12's.",
        ),
        (
            "int newAllocationOver(int type, int usage, ByteBuffer direct, int stride)",
            "Shares the buffer from its start, whatever its position, and keeps it alive.",
        ),
        (
            "int newAllocationOverBitmap(int type, int usage, Object bitmap, Object array)",
            "Shares an Android Bitmap's pixels. It keeps the bitmap alive, and the array with them, which may be null.",
        ),
        (
            "int newAdapter(int allocation, int windowType)",
            "A window onto one level of one face, at first at the origin.",
        ),
        (
            "void moveAdapter(int adapter, int x, int y, int z, int lod, int face)",
            "A window that would reach beyond that level is cut down to it.",
        ),
        # Cells
        ("void resize(int allocation, int type)", "In one dimension. Cells are kept, and new ones are zero."),
        ("void generateMipmaps(int allocation)",),
        (
            "void write(int allocation, int[] box, Object array, int itemBytes, boolean padded)",
            "`array` is of a primitive type that has `itemBytes` bytes. With `padded` its 3-vectors have three lanes.",
        ),
        ("void read(int allocation, int[] box, Object array, int itemBytes, boolean padded)",),
        ("void copy(int to, int[] toBox, int from, int[] fromBox)", "The boxes have one size, and may overlap."),
        ("void writeField(int allocation, int x, int y, int z, int field, byte[] data, int size)",),
        ("void readField(int allocation, int x, int y, int z, int field, byte[] data, int size)",),
        ("ByteBuffer view(int allocation)", "The first level's memory. It is valid only while `keepStorage`'s id is."),
        ("int keepStorage(int allocation)", "A second id, to drop once a view is unreachable."),
        ("long stride(int allocation)",),
        (
            "void setPlanes(int allocation, ByteBuffer y, int yStride, ByteBuffer u, ByteBuffer v, int rowStride, "
            "int pixelStride)",
            "Copies a camera's direct buffers, each from its start, into a YUV allocation.",
        ),
        ("void receive(int allocation)", "Calls Surfaces.handOverFrame, as a script's rsAllocationIoReceive does."),
        (
            "void takeFrame(ByteBuffer first, int firstStride, ByteBuffer u, ByteBuffer v, int rowStride, "
            "int pixelStride)",
            "The one method that Surfaces.handOverFrame may call. It is as setPlanes, or without `u` copies pixels.",
        ),
        (
            "void sendToSurface(int allocation, Object surface)",
            "Posts a copy of four-byte pixels to an Android Surface.",
        ),
        # Scripts
        (
            "int newScript(String name, String identity, int channel, boolean checked)",
            'After System.loadLibrary("rsbuild." + name). `identity` is the signature in a class that rsbuild '
            "wrote, or the SHA-1 of an older class's bitcode in lower-case hex. Its messages carry `channel`. "
            "With `checked` it runs the library's checked copy, if there is one.",
        ),
        ("void setBits(int script, int slot, long bits, int size)", "Sets a number from the low `size` bytes."),
        ("void setPacked(int script, int slot, byte[] data, int size)",),
        ("void getPacked(int script, int slot, byte[] data, int size)", "Bytes beyond the variable's own are zero."),
        ("void setObject(int script, int slot, int id)",),
        ("void bind(int script, int slot, int allocation)",),
        (
            "void invoke(int script, int slot, byte[] packet, int size)",
            "The packet is null if there are no parameters.",
        ),
        ("void setTimeZone(int script, String zone)", "For rsLocaltime."),
        ("void forEach(int script, int slot, int in, int out)",),
        (
            "void forEachWith(int script, int slot, int[] ins, int out, byte[] userData, int size, int[] range)",
            "Any array may be null. A range is {xStart, xEnd, yStart, yEnd, zStart, zEnd}; an end of 0 means all.",
        ),
        ("void reduce(int script, int slot, int[] ins, int out, int[] range)",),
        # Messages
        ("void sendMessage(int channel, int id, int[] words)",),
        ("boolean hasMessage()",),
        ("int[] takeMessage()", "Waits for the next one: {channel, id, length in bytes, words...}."),
    )
)


def native_java() -> str:
    """The text of Native.java."""
    texts = _CLASS_COMMENT.split("\n\n")
    paragraphs = (textwrap.fill(text, 120, initial_indent=" * ", subsequent_indent=" * ") for text in texts)
    lines = [f"package {PACKAGE};", "", "import java.nio.ByteBuffer;", "", "/*", "\n *\n".join(paragraphs), " */"]
    lines += ["final class Native {", '    static { System.loadLibrary("rsbuild"); }', "", "    private Native() {}"]
    for method in METHODS:
        lines.append("")
        lines += textwrap.wrap(method.comment, 120, initial_indent="    // ", subsequent_indent="    // ")
        declaration = f"static native {method.declaration};"
        lines += textwrap.wrap(declaration, 120, initial_indent=" " * 4, subsequent_indent=" " * 12)
    return "\n".join([*lines, "}", ""])


def c_prototypes() -> str:
    """What the runtime includes as natives.h, so that C cannot define a method with other types than Java calls."""
    lines = [f"#define NATIVE(result, name, ...) result {JNI_PREFIX}##name(JNIEnv *env, jobject owner, ##__VA_ARGS__)"]
    for method in METHODS:
        result, *parameters = (_C_TYPES.get(type, "jobject") for type in (method.result, *method.parameter_types))
        lines.append(f"NATIVE({', '.join([result, method.name, *parameters])});")
    return "\n".join(lines) + "\n"


def native_symbols() -> list[str]:
    return [JNI_PREFIX + method.name for method in METHODS]
