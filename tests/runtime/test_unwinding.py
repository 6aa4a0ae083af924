"""Every function of a library has unwind tables, which crash reports need to get past it."""

import io
from itertools import pairwise

import pytest
from elftools.dwarf.callframe import FDE
from elftools.elf.elffile import ELFFile

from rsbuild.api.cache import built_library
from rsbuild.model.configuration import Configuration, unstripped_path
from rsbuild.model.options import Options
from rsbuild.toolchain.target_files import find_target
from tests.support.places import CONFORMANCE


def elf(path):
    return ELFFile(io.BytesIO(path.read_bytes()))


def described_code(library):
    """The ranges of addresses that the tables can unwind from."""
    if library["e_machine"] != "EM_ARM":
        assert list(library.iter_segments("PT_GNU_EH_FRAME"))
        entries = (entry for entry in library.get_dwarf_info().EH_CFI_entries() if isinstance(entry, FDE))
        return [range(e["initial_location"], e["initial_location"] + e["address_range"]) for e in entries]
    assert list(library.iter_segments("PT_ARM_EXIDX"))
    [index] = library.get_ehabi_infos()
    entries = [index.get_entry(n) for n in range(index.num_entry())]
    return [
        range(entry.function_offset, following.function_offset)
        for entry, following in pairwise(entries)
        if entry.unwindable and not entry.corrupt
    ]


def assert_unwinds(script, config):
    library = built_library(CONFORMANCE / f"bc{config.target.bits}" / f"{script}.bc", config)[0]
    stripped = elf(library)
    described = described_code(stripped)
    symbols = elf(unstripped_path(library)).get_section_by_name(".symtab").iter_symbols()
    functions = [s for s in symbols if s["st_info"]["type"] == "STT_FUNC" and s["st_size"]]
    assert functions
    assert [s.name for s in functions if not any(s["st_value"] in span for span in described)] == []
    assert [s.name for s in stripped.get_section_by_name(".dynsym").iter_symbols() if "unwind" in s.name.lower()] == []


def test_kernels_helpers_and_runtime_are_covered_after_stripping(target, flavor):
    assert_unwinds("int64_math", Configuration(find_target(target), flavor))


@pytest.mark.parametrize("vectorize", [True, False])
@pytest.mark.parametrize("name", ["arm64", "armv7-neon"])
def test_vector_and_scalar_rows_are_covered(name, vectorize):
    assert_unwinds("reduce_full", Configuration(find_target(name), "support", Options(vectorize=vectorize)))
