"""The numbers of the blocks and records that rsbuild reads, under the names that LLVM's `LLVMBitCodes.h` gives them.

A name that begins with OLD is a number that LLVM 3.0 retired.
"""

from __future__ import annotations

from enum import IntEnum


class BlockId(IntEnum):
    BLOCKINFO = 0
    MODULE = 8
    OLD_TYPE = 10
    CONSTANTS = 11
    FUNCTION = 12
    OLD_TYPE_SYMTAB = 13
    METADATA = 15
    METADATA_ATTACHMENT = 16
    TYPE = 17


class ModuleCode(IntEnum):
    VERSION = 1
    TRIPLE = 2
    GLOBALVAR = 7
    FUNCTION = 8
    ALIAS = 9


class TypeCode(IntEnum):
    NUMENTRY = 1
    VOID = 2
    FLOAT = 3
    DOUBLE = 4
    OPAQUE = 6
    INTEGER = 7
    POINTER = 8
    FUNCTION_OLD = 9
    HALF = 10
    OLD_STRUCT = 10
    ARRAY = 11
    VECTOR = 12
    STRUCT_ANON = 18
    STRUCT_NAME = 19
    STRUCT_NAMED = 20
    OPAQUE_POINTER = 25


class ConstantCode(IntEnum):
    SETTYPE = 1
    CE_CAST = 11
    CE_GEP = 12
    CE_EXTRACTELT = 14
    CE_CMP = 17
    CE_SHUFVEC_EX = 19
    CE_INBOUNDS_GEP = 20
    BLOCKADDRESS = 21


class MetadataCode(IntEnum):
    OLD_NODE = 2
    OLD_FN_NODE = 3
    OLD_NAMED_NODE = 5
    OLD_ATTACHMENT = 7
    NODE = 8
    FN_NODE = 9
    NAMED_NODE = 10
    ATTACHMENT = 11


class FunctionCode(IntEnum):
    DECLAREBLOCKS = 1
    BINOP = 2
    CAST = 3
    GEP = 4
    SELECT = 5
    EXTRACTELT = 6
    INSERTELT = 7
    SHUFFLEVEC = 8
    CMP = 9
    RET = 10
    BR = 11
    SWITCH = 12
    UNREACHABLE = 15
    PHI = 16
    ALLOCA = 19
    LOAD = 20
    OLD_CALL = 22
    VAARG = 23
    STORE = 24
    EXTRACTVAL = 26
    INSERTVAL = 27
    CMP2 = 28
    VSELECT = 29
    INBOUNDS_GEP = 30
    INDIRECTBR = 31
    OLD_DEBUG_LOC = 32
    DEBUG_LOC_AGAIN = 33
    CALL = 34
    DEBUG_LOC = 35
