"""IR in and IR out, for the passes that prepare a cell."""

import pytest

from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.ir.text import function_text
from rsbuild.compiler.vectorize.prepare.idle_limits import drop_idle_limits
from rsbuild.compiler.vectorize.prepare.promote import promote
from rsbuild.compiler.vectorize.prepare.scalarize import scalarize
from rsbuild.compiler.vectorize.prepare.short_sums import sum_in_shorts


def promoted(module, cell):
    promote(module, cell)
    return cell


def without_idle_limits(module, cell):
    drop_idle_limits(cell)
    return cell


CASES = {
    "a pixel is one integer, and its channels are shifts": (
        scalarize,
        ["%1 = load <4 x i8>, ptr %p", "%2 = extractelement <4 x i8> %1, i32 2", "store i8 %2, ptr %p"],
        ["%0 = load i32, ptr %p", "%1 = lshr i32 %0, 16", "%2 = trunc i32 %1 to i8", "store i8 %2, ptr %p"],
    ),
    "an address adds bytes, and flags that could make an idle lane poison go": (
        scalarize,
        ["%1 = add nsw i32 %x, 7", "%2 = getelementptr inbounds i16, ptr %p, i64 3", "store i32 %1, ptr %2"],
        ["%0 = add i32 %x, 7", "%1 = getelementptr i8, ptr %p, i64 6", "store i32 %0, ptr %1"],
    ),
    "a byte cut from an int stays in 32 bits": (
        promoted,
        ["%1 = trunc i32 %x to i8", "%2 = lshr i8 %1, 1", "%3 = zext i8 %2 to i32", "store i32 %3, ptr %p"],
        ["%0 = and i32 %x, 255", "%1 = lshr i32 %0, 1", "store i32 %1, ptr %p"],
    ),
    "a mask that clears nothing goes": (
        without_idle_limits,
        ["%1 = lshr i32 %x, 24", "%2 = and i32 %1, 255", "store i32 %2, ptr %p"],
        ["%0 = lshr i32 %x, 24", "store i32 %0, ptr %p"],
    ),
    "a mask that clears one bit stays": (
        without_idle_limits,
        ["%1 = lshr i32 %x, 23", "%2 = and i32 %1, 255", "store i32 %2, ptr %p"],
        ["%0 = lshr i32 %x, 23", "%1 = and i32 %0, 255", "store i32 %1, ptr %p"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_result(case):
    transform, before, after = CASES[case]
    body = "".join(f"  {line}\n" for line in [*before, "ret void"])
    module = parse(f"define void @cell(i32 %x, ptr %p) {{\nentry:\n{body}}}\n")
    lines = function_text(transform(module, module.functions["cell"])).splitlines()
    assert [line.strip() for line in lines if line.startswith(" ")] == [*after, "ret void"]


def test_sums_in_shorts_whose_phis_list_their_blocks_in_different_orders():
    module = parse("""define void @cell(i32 %x, ptr %p) {
entry:
  %own = getelementptr i8, ptr %p, i32 %x
  br label %loop
loop:
  %first = phi i32 [ 5, %entry ], [ %more, %loop ]
  %second = phi i32 [ %further, %loop ], [ 7, %entry ]
  %byte = load i8, ptr %own
  %wide = zext i8 %byte to i32
  %more = add i32 %first, %wide
  %further = add i32 %second, %wide
  %again = icmp ne i8 %byte, 0
  br i1 %again, label %loop, label %end
end:
  %a = phi i32 [ %more, %loop ]
  %b = phi i32 [ %further, %loop ]
  %product = mul i32 %a, %b
  store i32 %product, ptr %p
  ret void
}
""")
    cell = module.functions["cell"]
    sum_in_shorts(module, cell)
    entry, loop, *_ = cell.blocks
    starts = [value.ref for phi in loop.phis for value, source in phi.incoming if source is entry]
    assert sorted(starts) == ["0", "0", "0", "5", "7"]  # the two parts, the count of rounds and the two sums
