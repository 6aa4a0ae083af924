"""What an instruction does: its opcode, the predicate of a comparison and the update of an atomic.

None of these is a string, so mypy refuses to compare one with text.
"""

from __future__ import annotations

import enum


class Keyword(enum.Enum):
    """A word of LLVM's language. `text` and `str()` give its spelling."""

    def __init__(self, text: str, *_: object) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"{type(self).__name__}.{self.name}"

    __hash__ = object.__hash__  # Enum's own is written in Python, and passes look opcodes up all the time


class Trait(enum.Flag):
    NONE = 0
    PURE = enum.auto()  # its result depends on its operands alone, and it changes nothing
    INTEGER = enum.auto()  # arithmetic on two integers
    FLOAT = enum.auto()  # arithmetic on two floats
    COMMUTATIVE = enum.auto()  # of integers only: swapping floats can change which NaN comes out
    DIVISION = enum.auto()  # a quotient or remainder of integers
    CAST = enum.auto()
    COMPARISON = enum.auto()
    ACCESS = enum.auto()  # reads or writes memory at its `address`
    TERMINATOR = enum.auto()
    DEBUG = enum.auto()  # a note for debuggers, which is not a use of its operand
    PRIVATE = enum.auto()  # exists only inside the vectoriser, and never reaches LLVM


_INTEGER, _FLOAT, _CAST = Trait.PURE | Trait.INTEGER, Trait.PURE | Trait.FLOAT, Trait.PURE | Trait.CAST


class Op(Keyword):
    def __init__(self, text: str, traits: Trait = Trait.NONE) -> None:
        self.text = text
        self.is_pure = Trait.PURE in traits
        self.is_integer_arithmetic = Trait.INTEGER in traits
        self.is_binary = Trait.INTEGER in traits or Trait.FLOAT in traits
        self.is_commutative = Trait.COMMUTATIVE in traits
        self.is_division = Trait.DIVISION in traits
        self.is_cast = Trait.CAST in traits
        self.is_comparison = Trait.COMPARISON in traits
        self.is_access = Trait.ACCESS in traits
        self.is_terminator = Trait.TERMINATOR in traits
        self.is_debug = Trait.DEBUG in traits
        self.is_private = Trait.PRIVATE in traits

    ADD = "add", _INTEGER | Trait.COMMUTATIVE
    SUB = "sub", _INTEGER
    MUL = "mul", _INTEGER | Trait.COMMUTATIVE
    UDIV = "udiv", _INTEGER | Trait.DIVISION
    SDIV = "sdiv", _INTEGER | Trait.DIVISION
    UREM = "urem", _INTEGER | Trait.DIVISION
    SREM = "srem", _INTEGER | Trait.DIVISION
    SHL = "shl", _INTEGER
    LSHR = "lshr", _INTEGER
    ASHR = "ashr", _INTEGER
    AND = "and", _INTEGER | Trait.COMMUTATIVE
    OR = "or", _INTEGER | Trait.COMMUTATIVE
    XOR = "xor", _INTEGER | Trait.COMMUTATIVE

    FADD = "fadd", _FLOAT
    FSUB = "fsub", _FLOAT
    FMUL = "fmul", _FLOAT
    FDIV = "fdiv", _FLOAT
    FREM = "frem", _FLOAT
    FNEG = "fneg", Trait.PURE

    TRUNC = "trunc", _CAST
    ZEXT = "zext", _CAST
    SEXT = "sext", _CAST
    FPTRUNC = "fptrunc", _CAST
    FPEXT = "fpext", _CAST
    FPTOUI = "fptoui", _CAST
    FPTOSI = "fptosi", _CAST
    UITOFP = "uitofp", _CAST
    SITOFP = "sitofp", _CAST
    PTRTOINT = "ptrtoint", _CAST
    INTTOPTR = "inttoptr", _CAST
    BITCAST = "bitcast", _CAST
    ADDRSPACECAST = "addrspacecast", _CAST

    ICMP = "icmp", Trait.PURE | Trait.COMPARISON
    FCMP = "fcmp", Trait.PURE | Trait.COMPARISON
    SELECT = "select", Trait.PURE
    FREEZE = "freeze", Trait.PURE

    EXTRACTELEMENT = "extractelement", Trait.PURE
    INSERTELEMENT = "insertelement", Trait.PURE
    SHUFFLEVECTOR = "shufflevector", Trait.PURE
    EXTRACTVALUE = "extractvalue", Trait.PURE
    INSERTVALUE = "insertvalue", Trait.PURE

    ALLOCA = "alloca"
    GETELEMENTPTR = "getelementptr", Trait.PURE
    LOAD = "load", Trait.ACCESS
    STORE = "store", Trait.ACCESS
    ATOMICRMW = "atomicrmw", Trait.ACCESS
    CMPXCHG = "cmpxchg", Trait.ACCESS
    FENCE = "fence"

    CALL = "call"
    PHI = "phi"
    RET = "ret", Trait.TERMINATOR
    BR = "br", Trait.TERMINATOR
    SWITCH = "switch", Trait.TERMINATOR
    UNREACHABLE = "unreachable", Trait.TERMINATOR

    DBG_VALUE = "#dbg_value", Trait.DEBUG
    DBG_DECLARE = "#dbg_declare", Trait.DEBUG

    # `count_bin index, amount` adds to one bin of a table that the row keeps for itself.
    COUNT_BIN = "count_bin", Trait.PRIVATE
    # `expect condition` hands the chunk to the scalar loop unless the condition holds in every active lane.
    EXPECT = "expect", Trait.PRIVATE
    # `deal hand, row` makes three bytes from the four of a hand. Its indices have their three places, for each row.
    DEAL = "deal", Trait.PURE | Trait.PRIVATE


class Relation(enum.Flag):
    """How the left operand must stand to the right for a comparison to be true."""

    NEVER = 0
    LT = enum.auto()
    EQ = enum.auto()
    GT = enum.auto()
    LE = LT | EQ
    GE = GT | EQ
    NE = LT | GT
    ALWAYS = LT | EQ | GT


class Reading(enum.Enum):
    """How a comparison reads its operands."""

    BITS = enum.auto()  # as integers or pointers, whose sign does not matter
    SIGNED = enum.auto()
    UNSIGNED = enum.auto()
    ORDERED = enum.auto()  # as floats; false if either is NaN
    UNORDERED = enum.auto()  # as floats; true if either is NaN


class Predicate(Keyword):
    def __init__(self, text: str, reading: Reading, relation: Relation) -> None:
        self.text, self.reading, self.relation = text, reading, relation
        self.is_signed = reading is Reading.SIGNED
        self.is_unsigned = reading is Reading.UNSIGNED
        self.is_float = reading in (Reading.ORDERED, Reading.UNORDERED)
        self.is_equality = relation in (Relation.EQ, Relation.NE)
        self.is_less = relation in (Relation.LT, Relation.LE)

    NONE = "", Reading.BITS, Relation.NEVER  # of an instruction that is no comparison
    EQ = "eq", Reading.BITS, Relation.EQ
    NE = "ne", Reading.BITS, Relation.NE
    SLT = "slt", Reading.SIGNED, Relation.LT
    SLE = "sle", Reading.SIGNED, Relation.LE
    SGT = "sgt", Reading.SIGNED, Relation.GT
    SGE = "sge", Reading.SIGNED, Relation.GE
    ULT = "ult", Reading.UNSIGNED, Relation.LT
    ULE = "ule", Reading.UNSIGNED, Relation.LE
    UGT = "ugt", Reading.UNSIGNED, Relation.GT
    UGE = "uge", Reading.UNSIGNED, Relation.GE

    FALSE = "false", Reading.ORDERED, Relation.NEVER
    OEQ = "oeq", Reading.ORDERED, Relation.EQ
    ONE = "one", Reading.ORDERED, Relation.NE
    OLT = "olt", Reading.ORDERED, Relation.LT
    OLE = "ole", Reading.ORDERED, Relation.LE
    OGT = "ogt", Reading.ORDERED, Relation.GT
    OGE = "oge", Reading.ORDERED, Relation.GE
    ORD = "ord", Reading.ORDERED, Relation.ALWAYS
    UNO = "uno", Reading.UNORDERED, Relation.NEVER
    UEQ = "ueq", Reading.UNORDERED, Relation.EQ
    UNE = "une", Reading.UNORDERED, Relation.NE
    # LLVM spells these four as it spells the unsigned ones.
    UNORDERED_LT = "ult", Reading.UNORDERED, Relation.LT
    UNORDERED_LE = "ule", Reading.UNORDERED, Relation.LE
    UNORDERED_GT = "ugt", Reading.UNORDERED, Relation.GT
    UNORDERED_GE = "uge", Reading.UNORDERED, Relation.GE
    TRUE = "true", Reading.UNORDERED, Relation.ALWAYS

    @property
    def negated(self) -> Predicate:
        """True exactly where this one is false."""
        for_nan = {Reading.ORDERED: Reading.UNORDERED, Reading.UNORDERED: Reading.ORDERED}
        return _BY_MEANING[for_nan.get(self.reading, self.reading), ~self.relation]

    @property
    def swapped(self) -> Predicate:
        """The same test for operands that have changed places."""
        is_one_sided = (Relation.LT in self.relation) != (Relation.GT in self.relation)
        return _BY_MEANING[self.reading, self.relation ^ Relation.NE] if is_one_sided else self

    @property
    def signed(self) -> Predicate:
        """The signed form of an unsigned predicate; any other is its own."""
        return _BY_MEANING[Reading.SIGNED, self.relation] if self.is_unsigned else self

    @property
    def unsigned(self) -> Predicate:
        """The unsigned form of a signed predicate; any other is its own."""
        return _BY_MEANING[Reading.UNSIGNED, self.relation] if self.is_signed else self


_BY_MEANING = {(predicate.reading, predicate.relation): predicate for predicate in Predicate}


class Update(Keyword):
    """What an `atomicrmw` does to the value in memory."""

    NONE = ""  # of any other instruction
    XCHG = "xchg"
    ADD = "add"
    SUB = "sub"
    AND = "and"
    NAND = "nand"
    OR = "or"
    XOR = "xor"
    MIN = "min"
    MAX = "max"
    UMIN = "umin"
    UMAX = "umax"
    FADD = "fadd"
    FSUB = "fsub"
    FMIN = "fmin"
    FMAX = "fmax"
    # Adds only if the value is below `indices[0]`. It exists only inside the vectoriser, and never reaches LLVM.
    CAPPED_ADD = "capped_add"
