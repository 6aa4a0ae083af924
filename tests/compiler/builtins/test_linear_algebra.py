"""Geometry, matrices and quaternions, against NumPy. Each kernel maps a row of 48 floats to a row of 32."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.places import TARGETS
from tests.support.scripts import load

DECLARATIONS = """
typedef rs_matrix2x2 M2;
typedef rs_matrix3x3 M3;
typedef rs_matrix4x4 M4;
typedef union { float f[48]; float4 q[12]; float3 p[12]; float2 d[24]; M2 m2[12]; M3 m3[5]; M4 m4[3]; } In;
typedef union { float f[32]; float4 q[8]; float3 p[8]; float2 d[16]; M2 m2[8]; M3 m3[3]; M4 m4[2]; } Out;
"""
KERNELS = {
    "geometry": """o->q[0] = cross(i->q[0], i->q[1]); o->p[1] = normalize(i->p[0]); o->p[2] = fast_normalize(i->p[0]);
        o->q[3] = mix(i->q[0], i->q[1], i->f[8]); o->q[4] = mad(i->q[0], i->q[1], i->q[2]);
        o->f[20] = dot(i->p[0], i->p[1]); o->f[21] = length(i->q[0]); o->f[22] = distance(i->d[0], i->d[1]);""",
    "points": """o->q[0] = rsMatrixMultiply(i->m4, i->q[4]); o->q[1] = rsMatrixMultiply(i->m4, i->p[4]);
        o->q[2] = rsMatrixMultiply(i->m4, i->d[8]); o->p[3] = rsMatrixMultiply(i->m3, i->p[4]);
        o->p[4] = rsMatrixMultiply(i->m3, i->d[8]); o->d[10] = rsMatrixMultiply(i->m2, i->d[8]);""",
    "products": """rsMatrixLoad(o->m4, i->f); rsMatrixMultiply(o->m4, i->m4 + 1);
        rsMatrixLoadMultiply(o->m3 + 2, i->m3, i->m3 + 1); rsMatrixLoadMultiply(o->m2 + 7, i->m2, i->m2 + 1);""",
    "corners": """rsMatrixLoad(o->m4, i->m3); rsMatrixLoadIdentity(o->m4 + 1);
        rsMatrixSet(o->m4 + 1, 3, 1, rsMatrixGet(i->m3, 2, 0));""",
    "frustum": """float4 *p = o->q; rsExtractFrustumPlanes(i->m4, p, p + 1, p + 2, p + 3, p + 4, p + 5);
        o->f[24] = rsIsSphereInFrustum((float4 *)i->q + 4, p, p + 1, p + 2, p + 3, p + 4, p + 5);""",
    "quaternions": """for (int n = 0; n < 5; n++) rsQuaternionSet(o->q + n, i->q);
        rsQuaternionAdd(o->q, i->q + 1); rsQuaternionConjugate(o->q + 1); rsQuaternionNormalize(o->q + 2);
        rsQuaternionMultiply(o->q + 3, 3.0f); rsQuaternionMultiply(o->q + 4, i->q + 1);
        rsQuaternionSet(o->q + 5, 1, 2, 3, 4); o->f[24] = rsQuaternionDot(i->q, i->q + 1);""",
    "rotation": """rsQuaternionLoadRotate(o->q + 4, i->f[3] * 90, i->f[0], i->f[1], i->f[2]);
        rsQuaternionGetMatrixUnit(o->m4, o->q + 4);""",
    "slerp": "rsQuaternionSlerp(o->q, i->q, i->q + 1, i->f[8]);",
}
SOURCE = DECLARATIONS + "".join(
    f"void {name}(const void *in, void *out) {{\n const In *i = in;\n Out *o = out;\n {code}\n}}\n"
    for name, code in KERNELS.items()
)
ROWS = np.random.default_rng(1).uniform(-2, 2, (67, 48)).astype(np.float32)
CLOSE = {"rtol": 1e-5, "atol": 1e-5}


@pytest.fixture(scope="module", params=TARGETS)
def run(request, tmp_path_factory):
    script = load(tmp_path_factory.mktemp("algebra"), SOURCE, request.param)

    def launch(kernel, rows=ROWS):
        results = np.zeros((len(rows), 32), np.float32)
        script.foreach(kernel, rows.view("V192")[:, 0], out=results.view("V128")[:, 0])
        return results

    return launch


def matrices(rows, order, start=0):
    return rows[:, start : start + order * order].reshape(-1, order, order).transpose(0, 2, 1)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def test_full_precision_geometry_rounds_each_operation_once(run):
    got, a, b, c = run("geometry"), ROWS[:, :4], ROWS[:, 4:8], ROWS[:, 8:12]

    def total(terms):
        return np.cumsum(terms, axis=1)[:, -1]

    assert_array_equal(got[:, :4], np.pad(np.cross(a[:, :3], b[:, :3]), [(0, 0), (0, 1)]))
    assert_array_equal(got[:, 4:7], a[:, :3] / np.sqrt(total(a[:, :3] ** 2))[:, None])
    assert_allclose(got[:, 8:11], unit(a[:, :3]), **CLOSE)
    assert_array_equal(got[:, 12:16], a + (b - a) * c[:, :1])
    assert_array_equal(got[:, 16:20], a * b + c)
    assert_array_equal(got[:, 20], total(a[:, :3] * b[:, :3]))
    assert_array_equal(got[:, 21], np.sqrt(total(a * a)))
    assert_array_equal(got[:, 22], np.sqrt(total((a[:, :2] - a[:, 2:]) ** 2)))


def test_a_zero_vector_normalizes_to_itself(run):
    assert not run("geometry", ROWS * 0)[:, [4, 5, 6, 8, 9, 10]].any()


def test_short_vectors_are_points(run):
    got = run("points")
    for start, order, lanes in [(0, 4, 4), (4, 4, 3), (8, 4, 2), (12, 3, 3), (16, 3, 2), (20, 2, 2)]:
        points = np.tile([0.0, 0, 0, 1], (len(ROWS), 1))
        points[:, :lanes] = ROWS[:, 16 : 16 + lanes]
        expected = np.matvec(matrices(ROWS, order), points[:, :order])
        assert_allclose(got[:, start : start + order], expected, **CLOSE)


def test_products(run):
    got = run("products")
    for start, order in [(0, 4), (18, 3), (28, 2)]:
        expected = matrices(ROWS, order) @ matrices(ROWS, order, order * order)
        assert_allclose(matrices(got, order, start), expected, **CLOSE)


def test_loading_getting_and_setting(run):
    got, grown, marked = run("corners"), *np.tile(np.eye(4), (2, len(ROWS), 1, 1))
    grown[:, :3, :3], marked[:, 1, 3] = matrices(ROWS, 3), matrices(ROWS, 3)[:, 0, 2]
    assert_array_equal(matrices(got, 4), grown)
    assert_array_equal(matrices(got, 4, 16), marked)


def test_frustum(run):
    got, (x, y, z, w) = run("frustum"), matrices(ROWS, 4).transpose(1, 0, 2)
    planes = np.stack([w + x, w - x, w - y, w + y, w + z, w - z], axis=1)
    planes /= np.linalg.norm(planes[..., :3], axis=2, keepdims=True)
    assert_allclose(got[:, :24].reshape(-1, 6, 4), planes, **CLOSE)
    inside = (np.matvec(planes[..., :3], ROWS[:, 16:19]) + planes[..., 3] >= -ROWS[:, 19:20]).all(axis=1)
    assert_array_equal(got[:, 24], inside)
    assert 0 < inside.sum() < len(inside)


def test_quaternion_arithmetic(run):
    got, a, b = run("quaternions"), ROWS[:, :4], ROWS[:, 4:8]
    x, y, z, w = a.T
    left = np.array([[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]).transpose(2, 0, 1)
    parts = [a + b, a * [-1, -1, -1, 1], unit(a), a * 3, unit(np.matvec(left, b)), np.tile([2, 3, 4, 1], (len(a), 1))]
    assert_allclose(got[:, :25], np.column_stack([*parts, np.vecdot(a, b)]), **CLOSE)


def test_a_rotation_matrix_follows_rodrigues(run):
    angle = np.radians(ROWS[:, 3] * 90)[:, None, None]
    skew = np.cross(np.eye(3), unit(ROWS[:, :3])[:, None])
    expected = np.tile(np.eye(4), (len(ROWS), 1, 1))
    expected[:, :3, :3] += np.sin(angle) * skew + (1 - np.cos(angle)) * (skew @ skew)
    assert_allclose(matrices(run("rotation"), 4), expected, **CLOSE)


def test_slerp_turns_at_a_steady_rate_the_shorter_way(run):
    rows = ROWS.copy()
    start, stop, t = rows[:, :4], rows[:, 4:8], rows[:, 8:9]
    start[:], stop[:], t[:] = unit(start), unit(stop), t / 3 + 0.5
    stop[0], t[0] = start[0], 0.5
    cosine = np.vecdot(start, stop)[:, None]
    near = np.where(cosine < 0, -start, start)
    with np.errstate(all="ignore"):
        turned = np.arccos(abs(cosine)) * t
        expected = near * np.cos(turned) + unit(stop - near * abs(cosine)) * np.sin(turned)
    expected = np.select([t <= 0, t >= 1, abs(cosine) > 0.95], [start, stop, near + (stop - near) * t], expected)
    assert_allclose(run("slerp", rows)[:, :4], expected, **CLOSE)
