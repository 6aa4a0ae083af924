/* The matrix functions that RenderScript keeps in its runtime. Matrices are column-major, as in OpenGL. */

typedef struct {
    float at[4][4];
} matrix; /* [column][row] */

#define RADIANS_PER_DEGREE 0.017453292519943295f

static matrix scaling(float x, float y, float z) {
    return (matrix){{{x, 0, 0, 0}, {0, y, 0, 0}, {0, 0, z, 0}, {0, 0, 0, 1}}};
}

static matrix translation(float x, float y, float z) {
    return (matrix){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}, {x, y, z, 1}}};
}

/* Rodrigues' formula. */
static matrix rotation(float degrees, float x, float y, float z) {
    float scale = 1 / sqrtf(x * x + y * y + z * z), axis[3] = {x * scale, y * scale, z * scale};
    float cosine = cosf(degrees * RADIANS_PER_DEGREE), sine = sinf(degrees * RADIANS_PER_DEGREE);
    matrix result = scaling(1, 1, 1);
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        result.at[i][i] = axis[i] * axis[i] * (1 - cosine) + cosine;
        result.at[i][j] = axis[i] * axis[j] * (1 - cosine) + axis[k] * sine;
        result.at[j][i] = axis[i] * axis[j] * (1 - cosine) - axis[k] * sine;
    }
    return result;
}

static matrix frustum(float left, float right, float bottom, float top, float near, float far) {
    float width = right - left, height = top - bottom, depth = far - near;
    return (matrix){{{2 * near / width, 0, 0, 0},
                     {0, 2 * near / height, 0, 0},
                     {(right + left) / width, (top + bottom) / height, -(far + near) / depth, -1},
                     {0, 0, -2 * far * near / depth, 0}}};
}

static void multiply(matrix *left, matrix right) {
    matrix product = {0};
    for (int column = 0; column < 4; column++)
        for (int row = 0; row < 4; row++)
            for (int i = 0; i < 4; i++) product.at[column][row] += left->at[i][row] * right.at[column][i];
    *left = product;
}

static void transpose(float *cells, int order) {
    for (int i = 0; i < order; i++)
        for (int j = 0; j < i; j++) {
            float held = cells[i * order + j];
            cells[i * order + j] = cells[j * order + i];
            cells[j * order + i] = held;
        }
}

static float cofactor(const matrix *m, int column, int row) {
    const float *a = m->at[(column + 1) % 4], *b = m->at[(column + 2) % 4], *c = m->at[(column + 3) % 4];
    int i = (row + 1) % 4, j = (row + 2) % 4, k = (row + 3) % 4;
    float minor =
        a[i] * (b[j] * c[k] - b[k] * c[j]) - b[i] * (a[j] * c[k] - a[k] * c[j]) + c[i] * (a[j] * b[k] - a[k] * b[j]);
    return (column + row) % 2 ? -minor : minor;
}

EXPORT(bool, _Z24rsMatrixInverseTransposeP12rs_matrix4x4, matrix *m) {
    matrix cofactors;
    float determinant = 0;
    for (int i = 0; i < 16; i++) cofactors.at[i / 4][i % 4] = cofactor(m, i / 4, i % 4);
    for (int i = 0; i < 4; i++) determinant += m->at[i][0] * cofactors.at[i][0];
    if (__builtin_fabsf(determinant) < 1e-6f) return false; /* RenderScript's threshold */
    for (int i = 0; i < 16; i++) m->at[i / 4][i % 4] = cofactors.at[i / 4][i % 4] * (1 / determinant);
    return true;
}

EXPORT(bool, _Z15rsMatrixInverseP12rs_matrix4x4, matrix *m) {
    return _Z24rsMatrixInverseTransposeP12rs_matrix4x4(m) && (transpose((float *)m, 4), true);
}

EXPORT(void, _Z17rsMatrixTransposeP12rs_matrix2x2, float *m) { transpose(m, 2); }
EXPORT(void, _Z17rsMatrixTransposeP12rs_matrix3x3, float *m) { transpose(m, 3); }
EXPORT(void, _Z17rsMatrixTransposeP12rs_matrix4x4, float *m) { transpose(m, 4); }

EXPORT(void, _Z17rsMatrixLoadScaleP12rs_matrix4x4fff, matrix *m, float x, float y, float z) { *m = scaling(x, y, z); }
EXPORT(void, _Z13rsMatrixScaleP12rs_matrix4x4fff, matrix *m, float x, float y, float z) {
    multiply(m, scaling(x, y, z));
}
EXPORT(void, _Z21rsMatrixLoadTranslateP12rs_matrix4x4fff, matrix *m, float x, float y, float z) {
    *m = translation(x, y, z);
}
EXPORT(void, _Z17rsMatrixTranslateP12rs_matrix4x4fff, matrix *m, float x, float y, float z) {
    multiply(m, translation(x, y, z));
}

EXPORT(void, _Z18rsMatrixLoadRotateP12rs_matrix4x4ffff, matrix *m, float degrees, float x, float y, float z) {
    *m = rotation(degrees, x, y, z);
}

EXPORT(void, _Z14rsMatrixRotateP12rs_matrix4x4ffff, matrix *m, float degrees, float x, float y, float z) {
    multiply(m, rotation(degrees, x, y, z));
}

EXPORT(void, _Z17rsMatrixLoadOrthoP12rs_matrix4x4ffffff, matrix *m, float left, float right, float bottom, float top,
       float near, float far) {
    float width = right - left, height = top - bottom, depth = far - near;
    *m = translation(-(right + left) / width, -(top + bottom) / height, -(far + near) / depth);
    m->at[0][0] = 2 / width;
    m->at[1][1] = 2 / height;
    m->at[2][2] = -2 / depth;
}

EXPORT(void, _Z19rsMatrixLoadFrustumP12rs_matrix4x4ffffff, matrix *m, float left, float right, float bottom, float top,
       float near, float far) {
    *m = frustum(left, right, bottom, top, near, far);
}

EXPORT(void, _Z23rsMatrixLoadPerspectiveP12rs_matrix4x4ffff, matrix *m, float degrees, float aspect, float near,
       float far) {
    float top = near * tanf(degrees * RADIANS_PER_DEGREE / 2);
    *m = frustum(-top * aspect, top * aspect, -top, top, near, far);
}
