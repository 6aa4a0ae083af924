"""Runs translated code on NumPy arrays, in one flat memory where they overlap just as they really do."""

from operator import itemgetter
from typing import NamedTuple

from tests.support.c_model import meaning
from tests.support.c_model.datatypes import FORMATS, STRUCTS, VECTORS, layout, members
from tests.support.c_model.statements import translate

_TYPES = (*FORMATS, *VECTORS, *STRUCTS)
_NAMES = vars(meaning) | {"itemgetter": itemgetter}
_NAMES |= {f"load_{type}": layout(type).unpack_from for type in _TYPES}
_NAMES |= {f"store_{type}": layout(type).pack_into for type in _TYPES}
_MARGIN = bytes(16)  # for a read just past an array


class Grid(NamedTuple):
    """An `rs_allocation`."""

    address: int
    width: int
    cell_size: int

    def cell(self, x, y):
        return self.address + (y * self.width + x) * self.cell_size


def compile_model(definitions):
    return compile(translate(definitions), "<model>", "exec")


class Machine:
    """Works on copies of the arrays, until `write_back`."""

    def __init__(self):
        self.memory, self._owners, self._reserved = bytearray(), {}, {}

    def _append(self, data):
        address = len(self.memory)
        self.memory += data + _MARGIN
        return address

    def address_of(self, array):
        owner = array if array.base is None else array.base
        if id(owner) not in self._owners:
            self._owners[id(owner)] = owner, self._append(owner.tobytes())
        return self._owners[id(owner)][1] + array.ctypes.data - owner.ctypes.data

    def grid(self, array):
        return Grid(self.address_of(array), array.shape[1], array.strides[1])

    def write_back(self):
        for owner, address in self._owners.values():
            owner.reshape(-1).view("u1")[:] = memoryview(self.memory[address : address + owner.nbytes])

    def _reserve(self, name, size):
        """One home for each array is enough, as nothing recurses."""
        if name not in self._reserved:
            self._reserved[name] = self._append(bytes(size))
        return self._reserved[name]

    def start(self, code, variables):
        """The functions of compiled code, by name."""
        names = _NAMES | variables | {"memory": self.memory, "reserve": self._reserve}
        exec(code, names)
        return names

    def load(self, type, address):
        values = layout(type).unpack_from(self.memory, address)
        return values if members(type) else values[0]

    def store(self, type, address, value):
        layout(type).pack_into(self.memory, address, *(value if members(type) else [value]))
