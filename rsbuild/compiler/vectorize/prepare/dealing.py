"""Replaces the selects by which a switch gives a few levels to red, green and blue with one shuffle of bytes.

    before                                          after
    %r = %k == 0 ? %v : %k == 1 ? %q : %p           %hand = byte(%v) | byte(%q) << 8 | byte(%p) << 16 | ...
    %g = %k == 0 ? %t : %k == 1 ? %v : %p           %pixel = deal %hand, umin(%k, 2)
    %pixel = byte(%r) | byte(%g) << 8 | ...

That is how a hue becomes a colour. The same steps make a byte of each channel, so they may as well come before the
choice. `deal` has a row for each case, which says from where in the *hand* each of the three channels comes.
"""

from __future__ import annotations

from typing import NamedTuple, TypeAlias

from rsbuild.compiler.ir.builder import Builder
from rsbuild.compiler.ir.code import Function, Instruction, Users
from rsbuild.compiler.ir.intrinsics import Intrinsic
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.numbering import can_trap, is_pure, remove_unused
from rsbuild.compiler.ir.opcodes import Op, Predicate
from rsbuild.compiler.ir.rewrite import inserting
from rsbuild.compiler.ir.types import I8, I16, I32
from rsbuild.compiler.ir.values import Constant, Int, Value, i32
from rsbuild.compiler.vectorize.native import BLOCK_BITS, native_of
from rsbuild.compiler.vectorize.prepare.pixels import CHANNELS, Pixel, find_pixels, join_channels
from rsbuild.compiler.vectorize.prepare.ranges import Ranges
from rsbuild.compiler.vectorize.prepare.scalarize import inputs
from rsbuild.model.target import Target

COLOURS = CHANNELS - 1

_MOST_CASES = BLOCK_BITS // I8.bits - 2  # the rows must fit a register, with those for the default and for grey
_FEWEST_SELECTS = 7  # that must go for it to pay

_Colour: TypeAlias = tuple[Value, ...]  # red, green and blue


class _Grey(NamedTuple):
    """If the test has this outcome, all three channels are this level, whatever the key."""

    test: Value
    outcome: bool
    level: Value


class _Switch(NamedTuple):
    key: Value
    rows: list[_Colour]  # for each key from 0, and last for all other keys
    grey: _Grey | None

    @property
    def levels(self) -> list[Value]:
        levels = [level for row in self.rows for level in row]
        if self.grey:
            levels.append(self.grey.level)
        return list(dict.fromkeys(levels))


def deal_channels(module: Module, function: Function, target: Target) -> None:
    native = native_of(target)
    if not native or not native.block_shuffles or not native.shuffle.is_in(target):
        return
    if sum(bool(_cases(select.condition)) for select in function.find(Op.SELECT)) < _FEWEST_SELECTS:
        return
    users, replacements = function.users(), dict[Value, Value]()
    for pixel in find_pixels(function, Ranges(function)):
        if dealt := _Dealer(module, function, pixel, users).run():
            replacements[pixel.joints[0]] = dealt
    function.substitute(replacements)
    remove_unused(function)


def _cases(test: Value) -> list[tuple[Value, int]]:
    """Reads a test as `key == a || key == b`. It is empty for any other."""
    if not isinstance(test, Instruction):
        return []
    if test.op is Op.OR:
        left, right = map(_cases, test.operands)
        return left + right if left and right else []
    is_case = test.op is Op.ICMP and test.predicate is Predicate.EQ and test.left.type in (I8, I16, I32)
    case = test.right.value if is_case and isinstance(test.right, Int) else -1
    return [(test.left, case)] if 0 <= case < _MOST_CASES else []


def _read_switch(colour: _Colour) -> _Switch | None:
    grey, selects = None, [v for v in colour if isinstance(v, Instruction) and v.op is Op.SELECT]
    if len(selects) == COLOURS and len({select.condition for select in selects}) == 1:
        yes, no = zip(*(select.choices for select in selects), strict=True)
        for outcome, same, other in ((True, yes, no), (False, no, yes)):
            if len(set(same)) == 1:
                grey, colour = _Grey(selects[0].condition, outcome, same[0]), other
    tests = (v.condition for v in colour if isinstance(v, Instruction) and v.op is Op.SELECT)
    key = next((cases[0][0] for test in tests if (cases := _cases(test))), None)
    if key is None:
        return None
    seen = set[Value]()
    rows = [tuple(_chosen(value, key, case, seen) for value in colour) for case in range(_MOST_CASES + 1)]
    while len(rows) > 1 and rows[-2] == rows[-1]:  # the default serves that key too
        rows.pop()
    switch = _Switch(key, rows, grey)
    return switch if len(seen) >= _FEWEST_SELECTS and len(switch.levels) <= CHANNELS else None


def _chosen(value: Value, key: Value, case: int, seen: set[Value]) -> Value:
    """What a value is for one key. It notes the selects that it has passed."""
    while isinstance(value, Instruction) and value.op is Op.SELECT:
        cases = _cases(value.condition)
        if {tested for tested, _ in cases} != {key}:
            break
        seen.add(value)
        value = value.if_true if (key, case) in cases else value.if_false
    return value


class _Dealer:
    def __init__(self, module: Module, function: Function, pixel: Pixel, users: Users):
        self._module, self._function, self._pixel, self._users = module, function, pixel, users
        self._steps: list[Instruction] = []  # that make a byte of red
        self._colour: _Colour = tuple(pixel.channels[:COLOURS])  # before those steps

    def run(self) -> Value | None:
        pixel = self._pixel
        if not all(user in pixel.joints for channel in self._colour for user in self._users[channel]):
            return None
        while earlier := self._before_common_step():
            red = self._colour[0]
            assert isinstance(red, Instruction)
            self._steps.insert(0, red)
            self._colour = earlier
        block = self._function.block_of(pixel.joints[0])
        if switch := _read_switch(self._colour):
            with inserting(self._module, self._function, block, pixel.joints[0]) as builder:
                return self._deal(builder, switch, pixel.channels[-1])
        if not (joined := self._deal_before_joining()):
            return None
        with inserting(self._module, self._function, block, pixel.joints[0]) as builder:
            return _with_alpha(builder, joined, pixel.channels[-1])

    def _before_common_step(self) -> _Colour | None:
        """The operands, if all three channels come from the same operation on one of those and on constants."""
        steps = [v for v in self._colour if isinstance(v, Instruction) and is_pure(v) and not can_trap(v)]
        forms = {(step.op, step.type, step.flags, step.predicate, step.indices, *step.operands[1:]) for step in steps}
        if len(steps) < COLOURS or len(forms) > 1 or steps[0].op is Op.SELECT:
            return None
        is_unary = all(isinstance(operand, Constant) for operand in inputs(steps[0])[1:])
        earlier = tuple(step.operands[0] for step in steps)
        is_private = all(len(self._users[value]) == 1 for value in earlier)
        return earlier if is_unary and is_private and len({value.type for value in earlier}) == 1 else None

    def _deal_before_joining(self) -> Value | None:
        """Where the switch stands on one of two paths, and the other brings a grey."""
        phis = [value for value in self._colour if isinstance(value, Instruction) and value.op is Op.PHI]
        meeting = next((block for block in self._function.blocks if set(self._colour).issubset(block.phis)), None)
        if not meeting or len(phis[0].blocks) != 2:
            return None
        paths = {source: tuple(phi.operands[phi.blocks.index(source)] for phi in phis) for source in phis[0].blocks}
        switches = {source: _read_switch(colour) for source, colour in paths.items() if len(set(colour)) > 1}
        if len(paths) != 2 or len(switches) != 1 or not all(switches.values()):
            return None
        joined = Instruction(Op.PHI, I32, blocks=list(paths))
        for source, colour in paths.items():
            with inserting(self._module, self._function, source, source.terminator) as builder:
                if switch := switches.get(source):
                    joined.operands.append(self._deal(builder, switch, i32(0)))
                else:
                    joined.operands.append(join_channels(builder, [self._byte(builder, colour[0])] * COLOURS))
        meeting.instructions.insert(0, joined)
        return joined

    def _deal(self, builder: Builder, switch: _Switch, alpha: Value) -> Value:
        levels, rows = switch.levels, switch.rows
        row = builder.apply(Intrinsic.UMIN, builder.resize(switch.key, I32), i32(len(rows) - 1))
        if switch.grey:
            test, outcome, level = switch.grey
            grey_row = i32(len(rows))
            row = builder.select(test, grey_row, row) if outcome else builder.select(test, row, grey_row)
            rows = [*rows, (level,) * COLOURS]
        hand = join_channels(builder, [self._byte(builder, level) for level in levels])
        places = tuple(levels.index(level) for each in rows for level in each)
        return _with_alpha(builder, builder.emit(Instruction(Op.DEAL, I32, [hand, row], indices=places)), alpha)

    def _byte(self, builder: Builder, level: Value) -> Value:
        for step in self._steps:
            level = builder.emit(step.copy([level, *step.operands[1:]]))
        return level


def _with_alpha(builder: Builder, colours: Value, alpha: Value) -> Value:
    return colours if alpha == i32(0) else builder.op(Op.OR, colours, builder.op(Op.SHL, alpha, COLOURS * I8.bits))
