"""Makes the table of a curve, which `prepare/tabulate.py` has set apart, and looks lanes up in it.

    r = curve(byte, gamma)    ->    before the loop:    for n in 0, 8, ... 248:  table[n...] = curve(<n n+1 ...>, gamma)
                                    in the body:        r = <table[byte[0]] table[byte[1]] ...>

The table is on the row's stack. If it is the same for every row, `shared_tables.py` saves making it again. One that
depends on y is kept when its row starts afresh after a failed guard, if the curve's other arguments still have the same
bits. Every lane's index is cut to a byte, so any lane may look up.
"""

from __future__ import annotations

from contextlib import AbstractContextManager

from rsbuild.compiler.ir import types
from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.numbering import Numbering, is_pure
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.types import I1, I8, I32, VOID
from rsbuild.compiler.ir.values import FALSE, TRUE, Aggregate, Value, i32, zero
from rsbuild.compiler.vectorize.analysis.plan import Plan
from rsbuild.compiler.vectorize.analysis.shapes import Stage
from rsbuild.compiler.vectorize.emit.arithmetic import TAKES_A_FLAG
from rsbuild.compiler.vectorize.emit.by_lane import element_address, input_picker, picker
from rsbuild.compiler.vectorize.emit.in_bytes import in_bytes
from rsbuild.compiler.vectorize.emit.lanes import Lanes
from rsbuild.compiler.vectorize.emit.lookups import pick_bytes, read_pages
from rsbuild.compiler.vectorize.emit.shared_tables import Bytes, key_of, unless_stored
from rsbuild.compiler.vectorize.prepare.pixels import BYTE_MAX
from rsbuild.compiler.vectorize.prepare.saturate import saturate
from rsbuild.compiler.vectorize.prepare.scalarize import inputs, retyped
from rsbuild.compiler.vectorize.prepare.tables import shuffles_any_byte_table
from rsbuild.compiler.vectorize.prepare.tabulate import curve_called, is_same_in_all_rows, variables_read

_ENTRIES = BYTE_MAX + 1
_AT_ONCE, _AT_ONCE_IF_STORED = 8, 4  # entries; a table that is seldom made is not worth much code


class Curves:
    def __init__(self, lanes: Lanes, plan: Plan) -> None:
        self._lanes, self._plan = lanes, plan
        self.tables: dict[Instruction, Value] = {}  # for each call of a curve

    def make_tables(self, cell: Function) -> None:
        lanes, shapes, made = self._lanes, self._lanes.shapes, dict[tuple[object, ...], Value]()
        for call in cell.instructions():
            curve = curve_called(lanes.row.module, call)
            if curve and not shapes.of(call) and all(shapes.stage(v) is Stage.ROW for v in call.arguments[1:]):
                settings = [lanes.scalar(value) for value in call.arguments[1:]]
                if (key := (curve, *settings)) not in made:
                    made[key] = self._make_table(curve, settings, is_shared=is_same_in_all_rows(call.arguments[1:]))
                self.tables[call] = made[key]

    def look_up(self, call: Instruction) -> Value:
        lanes, body = self._lanes, self._lanes.body
        byte = call.arguments[0]
        if call.type is I8 and shuffles_any_byte_table(lanes.target):
            has_room = len(set(self.tables.values())) == 1 and self._plan.structure.is_unconditional(call)
            pages = read_pages(lanes, lanes.row if has_room else body, self.tables[call], _ENTRIES)
            octets = in_bytes(lanes, byte) or body.resize(lanes.vector(byte), I8)
            return pick_bytes(lanes, pages, body.unary(Op.FREEZE, octets))
        if not (index := input_picker(lanes, self._plan, byte)):
            bytes = body.unary(Op.FREEZE, body.resize(lanes.vector(byte), I32))
            index = picker(lanes, body.op(Op.AND, bytes, BYTE_MAX))
        addresses = (element_address(lanes, self.tables[call], index(lane), call.type) for lane in range(lanes.width))
        return body.pack([body.load(call.type, address) for address in addresses])

    def _make_table(self, curve: Function, settings: list[Value], *, is_shared: bool) -> Value:
        lanes, row = self._lanes, self._lanes.row
        table, size = row.local(types.array(curve.result, _ENTRIES)), lanes.layout.stored_size(curve.result)
        read = [Bytes(variable, self._plan.memory.global_size(variable)) for variable in variables_read(curve)]
        when_needed: AbstractContextManager[dict[Value, Value] | None]
        if is_shared:
            settings = [row.unary(Op.FREEZE, setting) for setting in settings]
            when_needed = unless_stored(row, Bytes(table, size * _ENTRIES), [*key_of(row, settings), *read])
        else:
            when_needed = row.when(TRUE if read else _is_stale(row, settings))
        count = _AT_ONCE_IF_STORED if is_shared else _AT_ONCE
        with when_needed as copies, row.loop(i32(0), _ENTRIES // count) as step:
            first = row.op(Op.MUL, step, count)
            counting = Aggregate(types.vector(I32, count), [i32(n) for n in range(count)])
            bytes = row.resize(row.op(Op.ADD, row.splat(first, count), counting), curve.arguments[0].type)
            entries = self._run(row, curve, [bytes, *(row.splat(value, count) for value in settings)], copies or {})
            row.store(entries, row.offset(table, row.op(Op.MUL, first, size)), align=1)
        return table

    def _run(self, builder: Numbering, curve: Function, arguments: list[Value], copies: dict[Value, Value]) -> Value:
        """`copies` are read in the place of global arrays."""
        vectors, users = dict[Value, Value](zip(curve.arguments, arguments, strict=True)), curve.users()
        count = arguments[0].type.count
        vectors |= {array: builder.splat(copies[array], count) for array in variables_read(curve) if array in copies}

        def vector(value: Value) -> Value:
            if value not in vectors:
                vectors[value] = widen(value) if isinstance(value, Instruction) else builder.splat(value, count)
            return vectors[value]

        def widen(old: Instruction) -> Value:
            operands, type = [*map(vector, inputs(old))], types.vector(old.type, count)
            if old.op is Op.LOAD:
                addresses = (builder.extract(operands[0], lane) for lane in range(count))
                return builder.pack([builder.load(old.type, address, align=1) for address in addresses])
            if not is_pure(old):
                return _call_by_lane(builder, old, operands, wanted(old))
            if old.intrinsic in TAKES_A_FLAG:
                operands[1] = FALSE if old.right.type is I1 else old.right
            return saturate(builder, self._lanes.target, old, operands[0], users) or retyped(
                builder, old, operands, type
            )

        def wanted(value: Instruction) -> Value:
            """The lanes whose result is used. A call of libm usually stands in for a formula in rare cases."""
            user, *others = users[value]
            if others or user.op is not Op.SELECT or user.condition is value:
                return vector(TRUE)
            is_chosen = builder.op(Op.XOR, vector(user.condition), user.if_true is not value)
            return builder.op(Op.AND, builder.unary(Op.FREEZE, is_chosen), wanted(user))

        *steps, ending = curve.instructions()
        for step in steps:
            if is_pure(step):  # a call waits for the select that uses it, whose condition may come later
                vector(step)
        return vector(ending.operands[0])


def _is_stale(row: Builder, settings: list[Value]) -> Value:
    """Whether a table has yet to be made for these arguments, which it then notes."""
    is_made = row.local(I1)
    row.function.blocks[0].instructions.insert(1, Instruction(Op.STORE, VOID, [FALSE, is_made]))
    stale = [row.op(Op.XOR, row.load(I1, is_made), 1)]
    row.store(TRUE, is_made)
    for setting in settings:
        bits = row.unary(Op.FREEZE, row.cast(Op.BITCAST, setting, types.integer(setting.type.bits)))
        last = row.local(bits.type)
        stale.append(row.compare(Predicate.NE, row.unary(Op.FREEZE, row.load(bits.type, last)), bits))
        row.store(bits, last)
    return row.combine(Op.OR, stale)


def _call_by_lane(builder: Numbering, call: Instruction, operands: list[Value], wanted: Value) -> Value:
    """Makes the call for every lane, if any wants it."""
    count = wanted.type.count
    results = builder.local(type := types.vector(call.type, count))
    builder.store(zero(type), results)
    is_wanted = builder.intrinsic(Intrinsic.REDUCE_OR, I1, [builder.unary(Op.FREEZE, wanted)], [wanted.type])
    with builder.when(is_wanted, likely=False), builder.loop(i32(0), count) as lane:
        result = builder.emit(call.copy([*(builder.extract(each, lane) for each in operands), call.operands[-1]]))
        builder.store(builder.insert(builder.load(type, results), result, lane), results)
    return builder.load(type, results)
