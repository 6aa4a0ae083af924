"""The members that Matrix2f, Matrix3f and Matrix4f have in common."""

from __future__ import annotations

from rsbuild.bindings.java.source_text import Lines, joined, method

# For each size, the transformations that it can load, with their parameters. Each can also be multiplied in.
_TRANSFORMATIONS = {
    2: (("rotate", "degrees"), ("scale", "x y")),
    3: (("rotate", "degrees"), ("rotate", "degrees x y z"), ("scale", "x y"), ("scale", "x y z"), ("translate", "x y")),
    4: (("rotate", "degrees x y z"), ("scale", "x y z"), ("translate", "x y z")),
}


def members() -> dict[str, Lines]:
    return {f"matrix of {size}": _matrix(size) for size in _TRANSFORMATIONS}


def _matrix(size: int) -> Lines:
    matrix = f"Matrix{size}f"
    parts = [
        [f"private static final int SIZE = {size};", "", "final float[] values = new float[SIZE * SIZE];"],
        method(f"public {matrix}()", "Matrices.loadDiagonal(values, SIZE);", doc="The identity."),
        method(
            f"public {matrix}(float[] columns)",
            "System.arraycopy(columns, 0, values, 0, values.length);",
            doc="Copies the entries, column after column.",
        ),
        method("public float[] getArray()", "return values;", doc="The entries themselves, column after column."),
        method("public float get(int column, int row)", "return values[column * SIZE + row];"),
        method("public void set(int column, int row, float value)", "values[column * SIZE + row] = value;"),
        method("public void loadIdentity()", "Matrices.loadDiagonal(values, SIZE);"),
        method(f"public void load({matrix} source)", "System.arraycopy(source.values, 0, values, 0, values.length);"),
        method(
            f"public void loadMultiply({matrix} left, {matrix} right)",
            "Matrices.loadProduct(values, SIZE, left.values, right.values);",
        ),
        method(f"public void multiply({matrix} right)", "loadMultiply(this, right);"),
        method("public void transpose()", "Matrices.transpose(values, SIZE);"),
    ]
    for name, parameters in _TRANSFORMATIONS[size]:
        names = parameters.split()
        declared = ", ".join(f"float {parameter}" for parameter in names)
        statements = f"{matrix} step = new {matrix}();", f"step.load{name.title()}({', '.join(names)});"
        parts.append(method(f"public void {name}({declared})", *statements, "multiply(step);"))
    return joined(parts)
