"""The tables that describe a script to the runtime. Every member is one word."""

from __future__ import annotations

from rsbuild.model.abi.limits import MAX_INPUTS
from rsbuild.model.abi.structs import Members, Struct

FRAME_READER = Struct(
    "frame_reader",
    Members("void (*{})(void)", "function", "NULL ends a list"),
    Members("size_t", "other_cell_size", "of the plain cells that it can read in place of a frame; otherwise 0"),
    Members("const char *", "problem"),
    note="A kernel or invokable that reads U or V from an allocation.",
)
NEED = Struct(
    "need",
    Members("void *const *", "variable", "its first word is NULL while it is unset; NULL ends a list"),
    Members("const char *", "problem"),
    note="An allocation or a bound pointer that a function is sure to use.",
)
HELD_OBJECT = Struct("held_object", Members("size_t", "offset kind"), note="A handle within a value.")
VALUE = Struct(
    "value",
    Members("uintptr_t", "place", "a variable's address, or a parameter's offset in the packet"),
    Members("size_t", "size", "of a plain value"),
    Members("size_t", "kind"),
    Members("size_t", "count", "of an array of objects; otherwise 0"),
    Members("const struct frame_reader *const *", "frame_readers", "NULL, or a list for each allocation in the value"),
    Members("size_t", "is_constant object_count"),
    Members("const struct held_object *", "objects", "every handle, also within structs and arrays"),
)
KERNEL = Struct(
    "kernel",
    Members("void (*{})(void)", "expand"),
    Members("size_t", "old_style input_count has_output"),
    Members("size_t", "cell_sizes", "inputs, then the output; 0 if any will do", count=MAX_INPUTS + 1),
    Members("const struct value *", "user_data", "NULL if it takes none"),
    Members("const struct need *", "needs"),
)
REDUCTION = Struct(
    "reduction",
    Members(KERNEL, "accumulate"),
    Members("size_t", "accumulator_size result_size"),
    Members("void (*{})(void *accumulator)", "initialize"),
    Members("void (*{})(void *accumulator, const void *other)", "combine"),
    Members("void (*{})(void *result, const void *accumulator)", "convert"),
)
INVOKABLE = Struct(
    "invokable",
    Members("void (*{})(void *packet, uint32_t size)", "function"),
    Members("size_t", "packet_size parameter_count"),
    Members("const struct value *", "parameters"),
    Members("const struct need *", "needs"),
)
GROUP_KERNEL = Struct(
    "group_kernel",
    Members("group_function *", "run"),
    Members("size_t", "argument_count"),
    Members("size_t", "required_size", count=3),
)
SCRIPT = Struct(
    "script",
    Members("size_t", "kernel_count"),
    Members("const struct kernel *", "kernels"),
    Members("size_t", "reduction_count"),
    Members("const struct reduction *", "reductions"),
    Members("size_t", "invokable_count"),
    Members("const struct invokable *", "invokables"),
    Members("size_t", "variable_count"),
    Members("const struct value *", "variables"),
    Members("size_t", "group_kernel_count", "an OpenCL module has these and nothing else"),
    Members("const struct group_kernel *", "group_kernels"),
    Members("void (*{})(void)", "init dtor"),
    Members("size_t", "threadable"),
    Members("size_t", "answers_on_joining", "whether each NAME.expand returns an int; the SDK's return nothing"),
    Members("char *", "data data_end bss bss_end", "all that the script can write to"),
)
SCRIPT_LIBRARY_VERSION = 1  # rises with any change to the structs that librsbuild.so and a script's library share
SCRIPT_LIBRARY = Struct(
    "script_library",
    Members("size_t", "version"),
    Members("const char *", "name", "these two come first in every version"),
    Members("const char *const *", "identities", "of the Java classes that may drive it; NULL ends them"),
    Members("const struct script *", "script"),
    Members("const struct script *", "checked", "the copy that a debug context runs, or NULL"),
    note="What a script's library for Java registers when it is loaded.",
)
