import random

import pytest

from rsbuild.compiler.builtins.imports import runtime_functions
from rsbuild.model.mangling import demangle, prototype_of


@pytest.mark.parametrize(
    ("symbol", "prototype"),
    [
        ("_Z7rsGetDtv", "rsGetDt()"),
        ("_Z5clampDv3_yS_S_", "clamp(ulong3, ulong3, ulong3)"),
        ("_Z6remquoDv4_DhS_PDv4_i", "remquo(half4, half4, int4*)"),
        ("_Z11rsAtomicIncPVj", "rsAtomicInc(volatile uint*)"),
        ("_Z11rsSetObjectP10rs_elementS_", "rsSetObject(rs_element*, rs_element)"),
        ("_Z15rsQuaternionDotPKDv4_fS1_", "rsQuaternionDot(const float4*, const float4*)"),
        ("_Z6vload4mPU3AS1Kf", "vload4(ulong, global const float*)"),
        ("_Z10atomic_addPU3AS3Vii", "atomic_add(local volatile int*, int)"),
        ("_Z5fractDv16_dPU3AS1S_", "fract(double16, global double16*)"),
        ("_Z4swapPU3AS1fS0_", "swap(global float*, global float*)"),
    ],
)
def test_prototypes(symbol, prototype):
    assert demangle(symbol) == prototype


@pytest.mark.parametrize("symbol", ["sinf", "_Z", "_Z9sinf", "_Z3sinS_", "_Z1f" + "P" * 5000])
def test_other_names_stay_as_they_are(symbol):
    assert prototype_of(symbol) is None
    assert demangle(symbol) == symbol


@pytest.mark.parametrize(
    ("symbol", "declaration"),
    [("_ZN3foo3barEv", "foo::bar()"), ("_Z3sinRf", "sin(float&)"), ("_Z3sinIfEvT_", "void sin<float>(float)")],
)
def test_what_only_cpp_can_declare_is_named_but_is_no_builtin(symbol, declaration):
    assert prototype_of(symbol) is None
    assert demangle(symbol) == declaration


def test_every_function_of_the_runtime_has_a_prototype():
    assert all(prototype_of(symbol) for symbol in runtime_functions(32) | runtime_functions(64))


def test_damaged_names_are_read_or_left_alone():
    chance, symbols = random.Random(1), sorted(runtime_functions(32))
    for _ in range(3000):
        letters = list(chance.choice(symbols))
        letters[chance.randrange(2, len(letters))] = chance.choice(["", *"PKUSDv_019²\n"])
        symbol = "".join(letters)
        prototype = prototype_of(symbol)
        assert not prototype or prototype.name in symbol
