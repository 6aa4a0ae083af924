"""Whether a script's kernels may run on several threads."""

from __future__ import annotations

from collections.abc import Iterable

from rsbuild.compiler.ir.mentions import symbols_in
from rsbuild.compiler.ir.module import Module
from rsbuild.compiler.ir.values import Value

# The symbols of the runtime's functions that may run only on its own thread.
NON_THREADABLE = frozenset({
    "_Z11rsgBindFont7rs_font", "_Z11rsgDrawMesh7rs_mesh", "_Z11rsgDrawMesh7rs_meshj", "_Z11rsgDrawMesh7rs_meshjjj",
    "_Z11rsgDrawPath7rs_path", "_Z11rsgDrawQuadffffffffffff", "_Z11rsgDrawRectfffff",
    "_Z11rsgDrawText13rs_allocationii", "_Z11rsgDrawTextPKcii", "_Z11rsgGetWidthv", "_Z12rsgFontColorffff",
    "_Z12rsgGetHeightv", "_Z13rsgClearColorffff", "_Z13rsgClearDepthf",
    "_Z14rsgBindSampler19rs_program_fragmentj10rs_sampler",
    "_Z14rsgBindTexture19rs_program_fragmentj13rs_allocation", "_Z14rsgMeasureText13rs_allocationPiS0_S0_S0_",
    "_Z14rsgMeasureTextPKcPiS1_S1_S1_", "_Z15rsgBindConstant17rs_program_vertexj13rs_allocation",
    "_Z15rsgBindConstant19rs_program_fragmentj13rs_allocation", "_Z18rsgBindColorTarget13rs_allocationj",
    "_Z18rsgBindDepthTarget13rs_allocation", "_Z19rsgBindProgramStore16rs_program_store",
    "_Z19rsgClearColorTargetj", "_Z19rsgClearDepthTargetv", "_Z20rsgBindProgramRaster17rs_program_raster",
    "_Z20rsgBindProgramVertex17rs_program_vertex", "_Z20rsgDrawQuadTexCoordsffffffffffffffffffff",
    "_Z22rsgBindProgramFragment19rs_program_fragment", "_Z24rsgClearAllRenderTargetsv",
    "_Z24rsgDrawSpriteScreenspacefffff", "_Z25rsgMeshComputeBoundingBox7rs_meshPfS0_S0_S0_S0_S0_",
    "_Z31rsgProgramFragmentConstantColor19rs_program_fragmentffff",
    "_Z31rsgProgramVertexLoadModelMatrixPK12rs_matrix4x4", "_Z33rsgProgramVertexLoadTextureMatrixPK12rs_matrix4x4",
    "_Z35rsgProgramVertexGetProjectionMatrixP12rs_matrix4x4",
    "_Z36rsgProgramVertexLoadProjectionMatrixPK12rs_matrix4x4", "_Z5colorffff", "_Z7rsGetDtv", "_Z9rsgFinishv",
})  # fmt: skip


def is_threadable(module: Module, entry_points: Iterable[str]) -> bool:
    """Code that nothing reaches does not count, since the optimiser removes it."""
    if NON_THREADABLE.isdisjoint(module.functions):
        return True
    reached = set(pending := list(entry_points))
    while pending:
        name = pending.pop()
        values: list[Value] = []
        if function := module.functions.get(name):
            values = [operand for instruction in function.instructions() for operand in instruction.operands]
        elif (variable := module.globals.get(name)) and variable.initializer:
            values = [variable.initializer]
        found = set(symbols_in(values)) - reached
        reached |= found
        pending += found
    return NON_THREADABLE.isdisjoint(reached)
