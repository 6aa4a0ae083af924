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
  ret void
}
"""
QUESTIONS = (
    barriers.has_barrier,
    barriers.starts_with_barrier,
    barriers.ends_with_barrier,
    barriers.holds_only_barrier,
)


def answers(block):
    return [question(block) for question in QUESTIONS]


def test_marking_inserting_and_isolating():
    module = parse(TEXT)
    first, last = (function := module.functions["f"]).blocks
    barriers.mark_barriers(module)
    assert len(first.instructions) == 3
    assert (answers(first), answers(last)) == ([True, True, False, False], [False] * 4)

    for position in (1, 1, 2):
        barriers.insert_barrier(module, last, position)
    assert len(last.instructions) == 3
    assert answers(last) == [True, False, True, False]

    barriers.isolate_barriers(function)
    assert [answers(block) for block in barriers.find_barriers(function)] == [[True] * 4] * 2
