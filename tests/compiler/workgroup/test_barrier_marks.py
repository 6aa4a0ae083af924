"""The barrier abstraction itself."""

from rsbuild.compiler.ir.parse import parse
from rsbuild.compiler.workgroup import barriers

TEXT = """
declare void @_Z7barrierj(i32)
define void @f(ptr %p) {
first:
  call void @_Z7barrierj(i32 1)
  call void @_Z7barrierj(i32 2)
  store i32 1, ptr %p
  br label %last
last:
  store i32 2, ptr %p
  call void @_Z7barrierj(i32 1)
  ret void
}
"""


def test_marking_and_isolating():
    module = parse(TEXT)
    function = module.functions["f"]
    barriers.mark_barriers(module)
    marks = [[barriers.is_barrier(i) for i in block.instructions] for block in function.blocks]
    assert marks == [[True, False, False], [False, True, False]]

    barriers.isolate_barriers(function)
    assert [barriers.holds_only_barrier(block) for block in function.blocks] == [False, True, False] * 2
