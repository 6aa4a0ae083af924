"""Runs the fixtures' .cmd files through the Python API. A failed expectation is an AssertionError."""

import re
from dataclasses import dataclass, field

import numpy as np

from rsbuild import Allocation, Element, Sampler
from rsbuild.api.values import pack
from rsbuild.bindings.c.tables import kind_of
from rsbuild.model.abi.numbers import Kind

PASSED, FAILED = 100, 101


def number_type(word):
    """The dtype and lanes of a name such as f32x3."""
    scalar, _, lanes = ("u8x4" if word == "rgba" else word).partition("x")
    return np.dtype("?" if scalar == "bool" else f"{scalar[0]}{int(scalar[1:]) // 8}"), int(lanes or 1)


def stored_lanes(lanes):
    return 4 if lanes == 3 else lanes


@dataclass
class Packed:
    """Values laid out as Java's FieldPacker lays them out."""

    data: bytearray = field(default_factory=bytearray)
    meant: bytearray = field(default_factory=bytearray)  # zero where `data` is padding
    objects: dict = field(default_factory=dict)  # by offset

    def add(self, data, meant=True):
        self.data += data
        self.meant += bytes([meant]) * len(data)

    def align(self, alignment):
        self.add(bytes(-len(self.data) % alignment), False)

    def assert_starts(self, actual):
        meant = np.frombuffer(self.meant, bool)
        got = np.frombuffer(actual.ljust(len(meant), b"\0"), np.uint8, len(meant))
        wrong = np.flatnonzero((got != np.frombuffer(self.data, np.uint8)) & meant)
        near = slice(wrong[0] & ~15, (wrong[0] & ~15) + 32) if wrong.size else None
        assert not wrong.size, f"byte {wrong[0]} differs: got {bytes(got[near]).hex()}, want {self.data[near].hex()}"


def random_words(seed, count):
    """The top halves of Knuth's MMIX generator."""
    words = np.empty(count, np.uint32)
    for n in range(count):
        seed = (seed * 6364136223846793005 + 1442695040888963407) % 2**64
        words[n] = seed >> 32
    return words


class Session:
    """`load()` makes an instance of the script. Afterwards `dumps` holds the bytes of each `dump`."""

    def __init__(self, load, **definitions):
        self.load, self.definitions = load, {name: str(value) for name, value in definitions.items()}
        self.script = load()
        self.named = {"main": self.script, "null": None}
        self.dumps = []

    def run(self, text):
        for number, line in enumerate(text.splitlines(), 1):
            words = re.sub(r"\$(\w+)", lambda found: self.definitions[found[1]], line.partition("#")[0]).split()
            try:
                if words:
                    getattr(self, "do_" + words[0].replace("-", "_"))(*words[1:])
            except Exception as error:
                error.add_note(f"at line {number}: {line[:100]}")
                raise
        assert FAILED not in dict(self.script.messages)
        return self

    def packed(self, words):
        packed, widest, word_size = Packed(), 1, self.script.target.bits // 8
        for kind, _, text in (word.partition(":") for word in words):
            if kind == "pad":
                packed.add(bytes(int(text)), False)
            elif kind == "align":
                packed.align(int(text))
            elif kind == "hex":
                packed.add(bytes.fromhex(text))
            elif kind == "obj":
                for name in text.split(","):
                    packed.align(word_size)
                    packed.objects[len(packed.data)] = self.named[name]
                    packed.add(bytes(32 if word_size == 8 else 4))
            else:
                dtype, lanes = number_type(kind)
                items = text.split(",")
                if dtype.kind == "f":
                    values = np.array([float.fromhex(item) if "x" in item else float(item) for item in items], dtype)
                else:
                    values = np.array([int(item, 0) % 2**64 for item in items], np.uint64).astype(dtype)
                widest = max(widest, size := dtype.itemsize * stored_lanes(lanes))
                for start in range(0, len(values), lanes):
                    packed.align(size)
                    packed.add(values[start : start + lanes].tobytes())
                packed.align(size)
        packed.align(widest)
        return packed

    def exported(self, exports, word):
        """A slot is a number, a name, or both, which must then agree."""
        slot, _, name = word.rpartition("=")
        found = exports[int(slot or name)] if slot or name.isdigit() else next(e for e in exports if e.name == name)
        assert name.isdigit() or found.name == name
        return found

    def contents(self, name):
        """The numbers in an allocation, with the undefined fourth lane of 3-vectors as zero."""
        allocation = self.named[name]
        array = allocation.array.copy()
        if allocation.element.lanes == 3:
            array[..., 3] = 0
        return array.reshape(-1).view(np.uint8) if array.dtype.kind == "V" else array.reshape(-1)

    def element(self, word):
        return self.named.get(word) or Element(*number_type(word), "rgba" if word == "rgba" else "")

    # Objects

    def do_let(self, name, value):
        self.definitions.setdefault(name, value)

    def do_elem(self, name, *words):
        if ":" not in words[0]:
            self.named[name] = self.element(words[0])
            return
        fields, offset = {}, 0
        for label, _, text in (word.partition(":") for word in words):
            kind, _, count = (f"u8*{text}" if label == "pad" else text).partition("*")
            member = self.element(kind)
            dtype = np.dtype((member.dtype, (int(count or 1), stored_lanes(member.lanes))))
            if label != "pad":
                fields[label] = (dtype, offset)
            offset += dtype.itemsize
        formats, offsets = zip(*fields.values(), strict=True)
        self.named[name] = Element(
            np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": offset})
        )

    def do_alloc(self, name, kind, *sizes):
        element = self.element(kind)
        dtype = np.dtype(element.dtype)
        shape = (*map(int, reversed(sizes)), stored_lanes(element.lanes))
        # Plain bytes for a struct, so that NumPy copies its padding too.
        array = np.zeros(shape, f"V{dtype.itemsize}" if dtype.fields else dtype)
        self.named[name] = self.named[f"{name}.type"] = Allocation(array, len(sizes), element)
        self.named[f"{name}.elem"] = element

    def do_sampler(self, name, *settings):
        self.named[name] = Sampler(*settings[:4], *map(float, settings[4:]))

    def do_script(self, name):
        self.script = self.named[name] = self.load()

    def do_use(self, name):
        self.script = self.named[name]

    def do_destroy(self, name):
        victim = self.named.pop(name)
        self.named.pop(f"{name}.type", None)
        if hasattr(victim, "close"):
            victim.close()

    def do_fill(self, name, how, *words):
        flat = self.named[name].array.reshape(-1)
        octets = flat.view(np.uint8)
        numbers = octets if flat.dtype.kind == "V" else flat
        if how == "random" and len(words) == 1:
            octets[:] = random_words(int(words[0]), octets.size) >> 24
        elif how == "random":
            low, high = map(float, words[1:])
            values = low + (high - low) * (random_words(int(words[0]), numbers.size) >> 8) / 2**24
            numbers[:] = values if numbers.dtype.kind == "f" else values.astype(np.int64)
        elif how == "ramp":
            numbers[:] = np.arange(numbers.size)
        else:
            octets[:] = np.resize(np.frombuffer(self.packed([how, *words]).data, np.uint8), octets.size)

    # Calls

    def do_set(self, slot, *words):
        variable = self.exported(self.script.info.variables, slot)
        data, size = bytes(self.packed(words).data), variable.type.size
        self.script.vars[variable.name] = (data + self.variable_bytes(variable)[len(data) :])[:size]

    def do_setobj(self, slot, name):
        self.script.vars[self.exported(self.script.info.variables, slot).name] = self.named[name]

    do_bind = do_setobj

    def do_setarray(self, slot, _kind, *words):
        self.script.vars[self.exported(self.script.info.variables, slot).name] = [*self.packed(words).objects.values()]

    def do_invoke(self, slot, *words):
        invokable, packed = self.exported(self.script.info.invokables, slot), self.packed(words)
        arguments = [
            packed.data[p.offset : p.offset + p.type.size]
            if kind_of(p.type) is Kind.PLAIN
            else packed.objects[p.offset]
            for p in invokable.parameters
        ]
        self.script.invoke(invokable.name, *arguments)

    def launch_options(self, words):
        options = dict(word.split("=") for word in words if "=" in word)
        inputs = [self.named[name] for name in options.pop("in", "").split(",") if name]
        out = self.named[options.pop("out", "null")]
        return inputs, out, {axis: tuple(map(int, span.split(":"))) for axis, span in options.items()}

    def do_foreach(self, slot, *words):
        inputs, out, spans = self.launch_options(words)
        data = self.packed([word for word in words if "=" not in word]).data or None
        self.script.foreach(
            self.exported(self.script.info.kernels, slot).name, *inputs, out=out, user_data=data, **spans
        )

    def do_reduce(self, slot, *words):
        inputs, out, spans = self.launch_options(words)
        self.script.reduce(self.exported(self.script.info.reductions, slot).name, *inputs, out=out.array, **spans)

    def do_finish(self, *_):
        """Calls are synchronous, and a timed block runs once."""

    do_time = do_end = do_finish

    # Expectations

    def variable_bytes(self, variable):
        return pack(variable.type, self.script.vars[variable.name], variable.name)

    def do_expect_var(self, slot, *words):
        self.packed(words).assert_starts(self.variable_bytes(self.exported(self.script.info.variables, slot)))

    def do_expect(self, name, *words):
        self.packed(words).assert_starts(self.contents(name).tobytes())

    def do_hash(self, name, expected):
        digest = 0xCBF29CE484222325  # FNV-1a
        for byte in self.contents(name).tobytes():
            digest = (digest ^ byte) * 0x100000001B3 % 2**64
        assert digest == int(expected, 16), f"the hash is {digest:016x}"

    def do_same(self, first, second, tolerance=None):
        actual, expected = self.contents(first), self.contents(second)
        if tolerance is None:
            assert actual.tobytes() == expected.tobytes()
        else:
            np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol=0, atol=float(tolerance))

    def do_expect_pass(self, count=None):
        ids = [id for id, _ in self.script.messages]
        assert FAILED not in ids
        assert ids.count(PASSED) == int(count) if count else PASSED in ids
        self.script.messages.clear()

    def do_dump(self, name, _path):
        self.dumps.append(self.contents(name).tobytes())
