"""Which functions are inlined before LLVM first optimises them."""

from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.passes.flatten import MAX_FLAT_SIZE
from rsbuild.compiler.passes.inline_early import inline_early


def function(name, *callees, linkage="internal", attributes=""):
    calls = "".join(f"  call void @{callee}()\n" for callee in callees)
    return f"define {linkage} void @{name}() {attributes} {{\n{calls}  ret void\n}}\n"


def marked(*functions):
    module = parse("declare void @outside()\n" + "".join(functions))
    before = {f.name for f in module.definitions() if "alwaysinline" in f.attributes}
    inline_early(module)
    return {f.name for f in module.definitions() if "alwaysinline" in f.attributes} - before


def test_a_function_goes_into_its_only_caller():
    entry = function("entry", "once", "twice", "twice", "outside", linkage="")
    assert marked(entry, function("once", "deeper"), function("twice"), function("deeper")) == {"once"}


def test_a_function_that_must_stay_apart_does():
    entry = function("entry", "kept", "rare", "row", linkage="")
    callees = function("kept", attributes="noinline"), function("rare", attributes="cold")
    assert marked(entry, *callees, function("row", linkage="weak")) == set()


def test_nothing_goes_into_a_caller_that_is_itself_copied():
    assert marked(function("cell", "body", linkage="", attributes="alwaysinline"), function("body")) == set()


def test_a_caller_grows_only_so_far():
    long = ["outside"] * (MAX_FLAT_SIZE * 2 // 3)
    entry = function("entry", "first", "second", linkage="")
    assert marked(entry, function("first", *long), function("second", *long)) == {"first"}
