"""`script.vars`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeAlias

from rsbuild.api.errors import ArgumentError
from rsbuild.api.instance import Instance
from rsbuild.api.needs import Needs
from rsbuild.api.slots import ExportTable
from rsbuild.api.values import unpack
from rsbuild.bindings.c.tables import kind_of, value_size
from rsbuild.model.abi.descriptions import BUFFER
from rsbuild.model.abi.numbers import Kind
from rsbuild.model.script import DataType, Variable

# Takes a type, a value and what to call it in an error. Gives the address and size by which the runtime takes it.
Placer: TypeAlias = Callable[[DataType, Any, str], tuple[int, int]]


class FixedAttributes:
    """Python would accept `script.amount = 1` and `script.vars.amount = 1`, and the variable would stay as it was."""

    _is_made = False

    def __setattr__(self, name: str, value: object) -> None:
        if self._is_made and name not in self.__dict__:
            raise AttributeError(f"cannot set the attribute {name!r}; a variable is set as script.vars[{name!r}] = ...")
        super().__setattr__(name, value)


class Variables(FixedAttributes, Mapping[str, Any]):
    """A script's exported variables. Reading one gives a copy, or for an allocation the array that it was set to."""

    def __init__(self, instance: Instance, slots: ExportTable[Variable], needs: Needs, place: Placer) -> None:
        self._instance, self._slots, self._needs, self._place = instance, slots, needs, place
        self._is_made = True

    def __iter__(self) -> Iterator[str]:
        return iter(self._slots.by_name)

    def __len__(self) -> int:
        return len(self._slots.by_name)

    def __contains__(self, name: object) -> bool:
        return name in self._slots.by_name

    def __getitem__(self, name: str) -> Any:
        instance, machine = self._instance, self._instance.machine
        with instance.turn(f"variable {name}"):
            slot, variable = self._slots.find(name)
            type, step = variable.type, BUFFER.size(machine.bits)
            kind = kind_of(type)
            if kind not in (Kind.PLAIN, Kind.POINTER, Kind.ALLOCATION):
                return instance.objects.get(name)
            size = value_size(type) if kind is Kind.PLAIN else step * (type.count or 1)
            instance.call("get", slot, result := machine.place(bytes(size)), size)
            data = machine.read(result, size)
            if kind is Kind.PLAIN:
                return unpack(type, data)
            arrays = [instance.allocation_from(data[start : start + step]) for start in range(0, size, step)]
            return arrays if type.count else arrays[0]

    def __setitem__(self, name: str, value: object) -> None:
        with self._instance.turn(f"variable {name}"):
            slot, variable = self._slots.find(name)
            if variable.constant:
                raise ArgumentError(f"{name} is const")
            self._instance.call("set", slot, *self._place(variable.type, value, name))
            self._needs.note(name, value)
            if kind_of(variable.type) in (Kind.ELEMENT, Kind.SAMPLER):
                self._instance.objects[name] = value

    def update(self, values: Mapping[str, object] | None = None, /, **more: object) -> None:
        for name, value in {**(values or {}), **more}.items():
            self[name] = value
