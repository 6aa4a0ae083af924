"""The one declaration of the ABI, held to what released programs were compiled against and to the C compiler."""

import struct

import pytest

from rsbuild.bindings.c import standalone
from rsbuild.errors import InternalError
from rsbuild.model.abi import descriptions, launches
from rsbuild.toolchain.target_files import find_target

# For 32 and 64 bits, as the headers of release 0.1.0 lay them out.
RELEASED = [
    (descriptions.BUFFER, "2I4I2I2I", "2Q4IQI4x2Q"),
    (descriptions.ELEMENT, "6I", "4I2Q"),
    (descriptions.FIELD, "4I", "2Q2I"),
    (descriptions.RANGE, "6I", "6I"),
    (descriptions.NDRANGE, "10I", "I4x9Q"),
    (descriptions.SAMPLER, "4If", "4If"),
]


@pytest.mark.parametrize(("declared", "narrow", "wide"), RELEASED, ids=[row[0].name for row in RELEASED])
def test_what_applications_pass_keeps_its_layout(declared, narrow, wide):
    row = list(range(1, len(declared.row()) + 1))
    assert declared.pack_row(32, row) == struct.pack(f"<{narrow}", *row)
    assert declared.pack_row(64, row) == struct.pack(f"<{wide}", *row)


def test_a_misspelt_member_is_no_silent_zero():
    with pytest.raises(TypeError, match="rsbuild_range has no x_start"):
        descriptions.RANGE.row(x_start=1)


def test_the_c_compiler_checks_pythons_offsets(tmp_path, monkeypatch):
    monkeypatch.setitem(launches.CONTEXT.offsets(32), "user_data", 0)
    with pytest.raises(InternalError) as failure:
        standalone.compile_runtime(find_target("x86"), tmp_path / "runtime.o")
    assert "context.user_data has moved" in str(failure.value)
