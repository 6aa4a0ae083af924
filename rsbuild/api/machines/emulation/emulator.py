"""A machine that is one Unicorn engine."""

from __future__ import annotations

import _thread
import struct
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import unicorn

from rsbuild.api.errors import Fault
from rsbuild.api.machines.emulation.lines import source_line
from rsbuild.api.machines.emulation.memory import PAGE, AddressSpace, Mirrors
from rsbuild.api.machines.emulation.processors import PROCESSORS, UNKNOWN_INSTRUCTION
from rsbuild.api.machines.emulation.short_reads import LONGEST_INSTRUCTION, ShortRead, short_read
from rsbuild.api.machines.emulation.system import Service, find_service
from rsbuild.api.machines.image import read_image
from rsbuild.api.machines.machine import Array, Machine
from rsbuild.check.elf.library import PF_R, PF_W, PF_X, Relocation
from rsbuild.errors import InputError
from rsbuild.model.alignment import round_up
from rsbuild.model.target import Target
from rsbuild.toolchain.target_files import bundled_targets

_STACK = 8 << 20
_STUB = 8  # bytes
_STOP_ATTEMPTS = 200
_ELF_PAGE = 0x1000
_ACCESS = {PF_X: unicorn.UC_PROT_EXEC, PF_W: unicorn.UC_PROT_WRITE, PF_R: unicorn.UC_PROT_READ}
_READS = (unicorn.UC_MEM_READ_UNMAPPED, unicorn.UC_MEM_READ_PROT)
_VERBS = {
    **dict.fromkeys(_READS, "read from"),
    **dict.fromkeys((unicorn.UC_MEM_WRITE_UNMAPPED, unicorn.UC_MEM_WRITE_PROT), "wrote to"),
}


@dataclass
class Count:
    """What a script's library executed. The insides of libc and libm are not emulated, so those count as calls."""

    instructions: int = 0
    calls: Counter[str] = field(default_factory=Counter)
    trace: list[int] = field(default_factory=list)  # if asked for: each instruction's address in the library


class Emulator(Machine):
    has_threads = False  # so the runtime never splits a launch by the clock, and instruction counts repeat

    def __init__(self, target: Target) -> None:
        super().__init__(target.bits)
        if target.abi not in PROCESSORS:
            raise InputError(f"target {target.name} is neither `host` nor Android's, so nothing here can run it")
        self._target = target
        self._processor = processor = PROCESSORS[target.abi]
        is_baseline = any((target.cpu, target.features) == (t.cpu, t.features) for t in bundled_targets())
        model = processor.model if is_baseline else processor.richest_model
        self._engine = engine = unicorn.Uc(processor.architecture, processor.mode, model)
        engine.ctl_set_tcg_buffer_size(32 << 20)
        for register, value in processor.setup.items():
            engine.reg_write(register, value)
        self.memory = AddressSpace(engine, target.bits)
        self.mirrors = Mirrors(self.memory)
        self._stack = self.memory.map(_STACK) + _STACK - 256  # the room above it holds a float result
        # Each system function is a stub that only returns; a hook does its work first. Calls end at the first stub.
        self._stubs = self.memory.map(PAGE, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        self._services: dict[int, tuple[str, Service]] = {}
        self._exports: dict[str, int] = {}
        self._libraries: list[tuple[Path, range]] = []
        self._passing: list[int] = []
        self._count = Count()
        self._refused: tuple[int, int] | None = None
        engine.hook_add(unicorn.UC_HOOK_CODE, self._serve, begin=self._stubs + _STUB, end=self._stubs + PAGE - 1)
        engine.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._refuse)
        engine.hook_add(unicorn.UC_HOOK_INTR, self._trap)

    # Loading

    def load(self, library: Path) -> Callable[[str], int]:
        content, elf, relocations = read_image(library)
        if elf.header.e_machine != self._processor.machine:
            raise InputError(f"this library is for {elf.header.e_machine}, not for {self._target.abi}", place=library)
        size = max(segment.end for segment in elf.loads)
        base = self.memory.map(size, unicorn.UC_PROT_NONE)
        for segment in elf.loads:
            self.write(base + segment.p_vaddr, content[segment.p_offset : segment.file_end])
            start = segment.p_vaddr - segment.p_vaddr % _ELF_PAGE
            access = sum(allowed for flag, allowed in _ACCESS.items() if segment.p_flags & flag)
            self._engine.mem_protect(base + start, round_up(segment.end, _ELF_PAGE) - start, access)
        exports = {name: base + symbol.address for name, symbol in elf.exports.items()}
        for relocation in relocations:
            value = self._relocated(relocation, base, library)
            self.write(base + relocation.r_offset, self.words([value % 256**self.word]))
        self._exports = exports | self._exports
        self._libraries.append((library, range(base, base + size)))
        return lambda name: exports.get(name, 0)

    def _relocated(self, relocation: Relocation, base: int, library: Path) -> int:
        offset, type, symbol, addend = relocation
        processor, name = self._processor, symbol.name
        if addend is None:
            addend = 0 if type in processor.slots else self.read_words(base + offset, 1)[0]
        if type == processor.relative:
            return base + addend
        if type not in (processor.absolute, *processor.slots):
            raise InputError(f"cannot load this library: it has a relocation of type {type}", place=library)
        if symbol.defined:
            return base + symbol.address + addend
        if name not in self._exports and (service := find_service(self, name)):
            self._exports[name] = self._add_stub(name, service)
        if name not in self._exports and symbol.binding != "WEAK":
            self._exports[name] = self._add_stub(name, ("v", lambda: self._lacking(name)))
        return self._exports.get(name, 0) + addend

    def _lacking(self, name: str) -> None:
        raise self.fault(f"called {name}, which the emulator does not provide", self._register("program_counter"))

    def _add_stub(self, name: str, service: Service) -> int:
        address, returns = self._stubs + _STUB * (len(self._services) + 1), self._processor.returns
        self.write(address, returns.get(service[0][0], returns[""]))
        self._services[address] = name, service
        return address

    def callback(self, function: Callable[..., None], arity: int) -> int:
        return self._add_stub("callback", ("v" + "P" * arity, function))

    # Calls into emulated code

    def call(self, function: int, arguments: Sequence[int]) -> int:
        processor, engine = self._processor, self._engine
        for register, value in zip(processor.arguments, arguments, strict=False):
            engine.reg_write(register, value)
        stacked = list(arguments[len(processor.arguments) :])
        top = self._stack - round_up(len(stacked) * self.word, 16)
        if processor.link_register:
            engine.reg_write(processor.link_register, self._stubs)
        else:
            stacked, top = [self._stubs, *stacked], top - self.word
        self.write(top, self.words(stacked))
        engine.reg_write(processor.stack_pointer, top)
        self.mirrors.copy_in()
        self.stuck = True
        try:
            while (resumption := self._run(function)) is not None:
                function = resumption
        except unicorn.UcError as error:
            if not self._refused:
                deed = UNKNOWN_INSTRUCTION if error.errno == unicorn.UC_ERR_INSN_INVALID else f"trapped: {error}"
                raise self.fault(deed, self._register("program_counter")) from None
            access, address = self._refused
            raise self.fault(f"{_VERBS.get(access, 'jumped to')} {address:#x}, which it may not", address) from None
        self.stuck = False
        self.mirrors.copy_out()
        return int(engine.reg_read(processor.results[0]))

    def _run(self, start: int) -> int | None:
        """Runs to the end of the call, or past the next read that Unicorn wrongly refuses. Returns where to go on."""
        try:
            self._execute(start, self._stubs)
        except unicorn.UcError:
            counter = self._register("program_counter")
            if not (self._refused and self._refused[0] in _READS and (read := self._short_read(counter))):
                raise
            access, address = self._refused
            page = address - address % _ELF_PAGE
            if read.stop > page:
                raise
            self._refused = None
            with self._readable(page, is_mapped=access == unicorn.UC_MEM_READ_PROT):
                self._execute(counter, read.following)
            return read.following
        return None

    def _short_read(self, counter: int) -> ShortRead | None:
        code = b""
        with suppress(unicorn.UcError):  # the instruction may be the last in its mapping
            while self._processor.architecture == unicorn.UC_ARCH_X86 and len(code) < LONGEST_INSTRUCTION:
                code += self._engine.mem_read(counter + len(code), 1)
        return short_read(code, counter, self.bits, self._engine.reg_read)

    @contextmanager
    def _readable(self, page: int, *, is_mapped: bool) -> Iterator[None]:
        """Lets a forbidden page be read for a moment."""
        engine = self._engine
        (engine.mem_protect if is_mapped else engine.mem_map)(page, _ELF_PAGE, unicorn.UC_PROT_READ)
        yield
        if is_mapped:
            engine.mem_protect(page, _ELF_PAGE, unicorn.UC_PROT_NONE)
            engine.ctl(unicorn.UC_CTL_TLB_FLUSH, unicorn.UC_CTL_IO_WRITE)  # or the page would stay readable
        else:
            engine.mem_unmap(page, _ELF_PAGE)

    def _execute(self, start: int, stop: int) -> None:
        """Ctrl-C reaches only a main thread that is in Python, and is lost in a hook. So another thread emulates.

        A collected script's destructor comes here from anywhere, even from inside `threading`, so this takes no lock.
        """
        outcomes: SimpleQueue[BaseException | None] = SimpleQueue()

        def emulate() -> None:
            try:
                self._engine.emu_start(start, stop)
            except BaseException as error:
                outcomes.put(error)
            else:
                outcomes.put(None)

        _thread.start_new_thread(emulate, ())
        try:
            error = outcomes.get()
        except KeyboardInterrupt:
            for _ in range(_STOP_ATTEMPTS):  # a stop that comes before the start has no effect
                self._engine.emu_stop()
                with suppress(Empty):
                    outcomes.get(timeout=0.01)
                    break
            raise
        if error:
            raise error

    def _trap(self, _engine: unicorn.Uc, number: int, *_: object) -> None:
        deed = self._processor.traps.get(number, f"trapped with exception {number}")
        raise self.fault(deed, self._register("program_counter"))

    def _register(self, role: str) -> int:
        return int(self._engine.reg_read(getattr(self._processor, role)))

    def _refuse(self, _engine: unicorn.Uc, access: int, address: int, *_: object) -> bool:
        self._refused = self._refused or (access, address)
        return False

    def fault(self, deed: str, address: int) -> Fault:
        counter = self._register("program_counter")
        place = "near a system function"
        for library, span in self._libraries:
            if counter in span:
                offset = counter - span.start
                line = source_line(library, offset)
                place = f"{f'at {line}, ' if line else ''}near {library.name}+{offset:#x}"
        fault = Fault(f"{deed}, {place} on {self._target.name}")
        fault.address = address
        return fault

    @contextmanager
    def counting(self, *, trace: bool = False) -> Iterator[Count]:
        count = self._count = Count()

        def step(_engine: object, address: int, *_: object) -> None:
            count.instructions += 1
            if trace:
                count.trace.append(address - span.start)

        span = self._libraries[-1][1]
        hook = self._engine.hook_add(unicorn.UC_HOOK_CODE, step, begin=span.start, end=span.stop)
        self._engine.ctl_flush_tb()  # code that is already translated knows nothing of the hook
        try:
            yield count
        finally:
            self._engine.hook_del(hook)
            self._engine.ctl_flush_tb()
            self._count = Count()

    # Calls out of it

    def _serve(self, engine: unicorn.Uc, address: int, *_: object) -> None:
        if address not in self._services:
            return
        name, (signature, function) = self._services[address]
        self._count.calls[name] += 1
        answer, code, processor = function(*self.arguments(signature[1:])), signature[0], self._processor
        if code == "v":
            return
        data = struct.pack(f"<{code}", answer) if code in "fd" else self.words([answer % 256**self.word])
        if code in "fd" and processor.float_arguments:
            engine.reg_write(processor.float_arguments[0], int.from_bytes(data, "little"))
            return
        if code in "fd" and processor.float_results_in_memory:
            self.write(self._stack, data)
            data = self.words([self._stack])
        for register, (word,) in zip(processor.results, struct.iter_unpack(f"<{self.word_code}", data), strict=False):
            engine.reg_write(register, word)

    def arguments(self, codes: str) -> list[Any]:
        """The arguments of the system function that is being served."""
        processor, floats = self._processor, iter(self._processor.float_arguments)
        values, used = [], 0
        for code in codes.replace("P", self.word_code):
            if code in "fd" and processor.float_arguments:
                data = int(self._engine.reg_read(next(floats))).to_bytes(16, "little")
            else:
                count = max(struct.calcsize(f"<{code}") // self.word, 1)
                used = round_up(used, count) if processor.aligns_pairs else used
                data = b"".join(map(self._argument_word, range(used, used + count)))
                used += count
            values.append(struct.unpack_from(f"<{code}", data)[0])
        return values

    def _argument_word(self, position: int) -> bytes:
        processor = self._processor
        if position < len(processor.arguments):
            return self.words([self._engine.reg_read(processor.arguments[position])])
        depth = position - len(processor.arguments) + (not processor.link_register)
        return self.read(self._register("stack_pointer") + depth * self.word, self.word)

    # Memory

    def read(self, address: int, size: int) -> bytes:
        try:
            return bytes(self._engine.mem_read(address, size)) if size else b""
        except unicorn.UcError:
            raise self.fault(f"read {size} bytes from {address:#x}, which it may not", address) from None

    def write(self, address: int, data: bytes) -> None:
        try:
            self._engine.mem_write(address, data)
        except unicorn.UcError:
            raise self.fault(f"wrote {len(data)} bytes to {address:#x}, which it may not", address) from None

    def read_text(self, address: int) -> bytes:
        text = b""
        while b"\0" not in text:
            text += self.read(address + len(text), 256 - (address + len(text)) % 256)
        return text.partition(b"\0")[0]

    def place(self, data: bytes, *, lasting: bool = False) -> int:
        self.write(address := self.memory.allocate(len(data)), data)
        if not lasting:
            self._passing.append(address)
        return address

    def share(self, array: Array) -> int:
        return self.mirrors.share(array)

    def tidy(self, held: Iterable[Array]) -> None:
        while self._passing:
            self.memory.free(self._passing.pop())
        self.mirrors.keep_only(held)
