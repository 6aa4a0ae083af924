"""What a script exports. Positions in these lists are the slot numbers that generated Java uses."""

from __future__ import annotations

import enum
from dataclasses import dataclass, replace

C_SCALARS = {
    "half": "f16", "float": "f32", "double": "f64", "char": "i8", "short": "i16", "int": "i32", "long": "i64",
    "uchar": "u8", "ushort": "u16", "uint": "u32", "ulong": "u64", "bool": "bool",
}  # fmt: skip
SPELLINGS = {scalar: name for name, scalar in C_SCALARS.items()}
LANE_SIZES = {scalar: 1 if scalar == "bool" else int(scalar[1:]) // 8 for scalar in SPELLINGS}  # in bytes
MATRIX_TYPES = ("rs_matrix2x2", "rs_matrix3x3", "rs_matrix4x4")


class Signature(enum.IntFlag):
    """The parameters that a kernel or accumulator takes."""

    IN = 0x01
    OUT = 0x02
    USER_DATA = 0x04
    X = 0x08
    Y = 0x10
    KERNEL = 0x20
    Z = 0x40
    CONTEXT = 0x80

    @property
    def words(self) -> str:
        return ", ".join(str(bit.name).lower().replace("_", " ") for bit in self) or "no parameters"


@dataclass(frozen=True)
class DataType:
    """The type of a cell, variable or parameter, as far as the bitcode still tells.

    `scalar` is one of i8 to i64, u8 to u64, f16 to f64, bool, `pointer`, an object or matrix type such as
    `rs_allocation`, or `struct`. Where signedness is lost, integers are listed as signed and `exact` is false.
    """

    scalar: str
    size: int  # in bytes, of the whole; 0 if unknown, as for the cells of a `void *` kernel
    lanes: int = 1
    count: int = 0  # elements, if this is an array
    exact: bool = True
    name: str = ""  # of a struct, or of what a pointer points at
    fields: tuple[Parameter, ...] = ()  # of a struct, where the metadata names them
    pointee: DataType | None = None  # of a pointer, from source
    word_sized: bool = False  # as size_t is

    @property
    def item(self) -> DataType:
        """The type of an array's elements. Any other type is its own item."""
        return replace(self, size=self.size // self.count, count=0) if self.count else self


def is_number(type: DataType) -> bool:
    return type.scalar in C_SCALARS.values() and bool(type.size)


def spelling(type: DataType) -> str:
    """A type in the script author's words."""
    if type.scalar == "pointer":
        return f"{type.name or 'void'} *"
    name = SPELLINGS.get(type.scalar) or type.name or type.scalar
    return name + (str(type.lanes) if type.lanes > 1 else "") + (f"[{type.count}]" if type.count else "")


def allocation_names(label: str, type: DataType) -> list[str]:
    """What messages call each allocation that the application can put in a variable or parameter."""
    if type.scalar not in ("rs_allocation", "pointer"):
        return []
    return [f"{label}[{position}]" for position in range(type.count)] or [label]


@dataclass(frozen=True)
class Variable:
    name: str
    type: DataType
    constant: bool = False
    initial: tuple[int | float, ...] | None = None  # from source: all its numbers in order, if it has an initialiser


@dataclass(frozen=True)
class Parameter:
    name: str
    type: DataType
    offset: int = 0  # in a struct or an invokable's packet, or among OpenCL arguments laid out as a struct
    space: str = ""  # of an OpenCL pointer: global, constant or local
    read_only: bool = False  # of an OpenCL pointer: it points to const

    @property
    def is_writable(self) -> bool:
        """Whether an OpenCL kernel may write through this pointer."""
        return self.space != "constant" and not self.read_only


@dataclass(frozen=True)
class Invokable:
    name: str
    symbol: str  # `name` without parameters, else `.helper_NAME`
    parameters: tuple[Parameter, ...] = ()
    packet_size: int = 0

    def label_of(self, parameter: Parameter) -> str:
        return f"{parameter.name} of {self.name}"


@dataclass(frozen=True)
class Kernel:
    name: str
    signature: Signature
    expanded: bool  # false for the dummy root and for a graphics root
    inputs: tuple[DataType, ...] = ()
    output: DataType | None = None
    user_data: DataType | None = None
    input_names: tuple[str, ...] = ()  # from source

    @property
    def symbol(self) -> str:
        """The function that the runtime calls for each row."""
        return f"{self.name}.expand"


@dataclass(frozen=True)
class Reduction:
    name: str
    accumulator_size: int
    accumulator: str
    signature: Signature
    inputs: tuple[DataType, ...]
    result: DataType
    initializer: str | None = None
    combiner: str | None = None  # None: ACCUMULATOR.combiner is synthesized
    outconverter: str | None = None
    input_names: tuple[str, ...] = ()  # from source

    @property
    def symbol(self) -> str:
        """The function that the runtime calls to accumulate each row."""
        return f"{self.accumulator}.expand"

    @property
    def combiner_symbol(self) -> str:
        return self.combiner or f"{self.accumulator}.combiner"


@dataclass(frozen=True)
class GroupKernel:
    """An OpenCL kernel."""

    name: str
    parameters: tuple[Parameter, ...]
    required_size: tuple[int, int, int] | None = None

    @property
    def symbol(self) -> str:
        """The function that the runtime calls to run some work-groups."""
        return f"{self.name}.group"


@dataclass(frozen=True)
class FrameRead:
    """A kernel, reduction or invokable reads U or V from an allocation, which must therefore be a YUV frame."""

    reader: str
    allocation: str  # as `allocation_names` has it
    other_cell_size: int = 0  # if the reader takes cells of this size from it too, it may choose by some setting


@dataclass(frozen=True)
class Need:
    """Every call of a function uses an allocation or a bound pointer, which only the application can set."""

    function: str  # a kernel's name, an invokable's symbol or a reduction's accumulator
    variable: str


@dataclass(frozen=True)
class ScriptInfo:
    name: str  # the lower-cased base name
    language: str  # renderscript or opencl
    triple: str
    bits: int
    target_api: int = 0
    compiler_version: int = 0
    optimization_level: int = 3
    front_end: str = ""
    debug_info: bool = False
    relaxed: bool = False
    threadable: bool = True
    has_init: bool = False
    has_dtor: bool = False
    graphics_root: bool = False
    pragmas: tuple[tuple[str, str], ...] = ()
    variables: tuple[Variable, ...] = ()
    object_slots: tuple[int, ...] = ()
    invokables: tuple[Invokable, ...] = ()
    kernels: tuple[Kernel, ...] = ()
    reductions: tuple[Reduction, ...] = ()
    group_kernels: tuple[GroupKernel, ...] = ()
    frame_reads: tuple[FrameRead, ...] = ()
    needs: tuple[Need, ...] = ()
    imports: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    order_warning: str = ""  # for a build whose Java comes from elsewhere, if that may number the kernels otherwise
    bitcode_sha1s: tuple[str, ...] = ()  # the SHA-1s by which classes from llvm-rs-cc can name this script
    yields_prefix: bool = False  # another script of its build has the C names that this one would have
    from_source: bool = False  # so every type is exact, and the module is not optimised yet
    structs: tuple[DataType, ...] = ()  # from source: each one that is exported, inner ones first

    def needs_of(self, function: str) -> list[str]:
        return [need.variable for need in self.needs if need.function == function]

    def exported_functions(self) -> list[str]:
        """The functions that the script's object file leaves global."""
        names = [f.symbol for f in self.invokables]
        names += [k.symbol for k in self.kernels if k.expanded]
        names += [k.symbol for k in self.group_kernels]
        for r in self.reductions:
            names += filter(None, (r.symbol, r.initializer, r.combiner_symbol, r.outconverter))
        optional = {"init": self.has_init, ".rs.dtor": self.has_dtor, "root": self.graphics_root}
        return list(dict.fromkeys(names + [name for name, present in optional.items() if present]))
