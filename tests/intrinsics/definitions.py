"""What each intrinsic means, in double precision and with no rounding. Pictures are [y, x, lane]."""

import numpy as np

# How far a byte may be from the exact value. Rounding accounts for 0.5, and fixed point for the rest.
TOLERANCES = {
    "blur": 0.75, "convolve": 0.95, "resize": 0.7, "color_matrix": 0.95, "blend": 0, "lut": 0, "lut3d": 0.54,
    "yuv_to_rgb": 0, "histogram": 0,
}  # fmt: skip
FLOAT_TOLERANCE = 1e-4


def assert_follows(name, actual, exact):
    is_bytes = actual.dtype == np.uint8
    tolerance = FLOAT_TOLERANCE if actual.dtype.kind == "f" else TOLERANCES[name]
    np.testing.assert_allclose(actual, np.clip(exact, 0, 255) if is_bytes else exact, rtol=0, atol=tolerance)


def convolve(picture, weights):
    height, width, _ = picture.shape
    padded = np.pad(picture.astype(float), [(n // 2, n // 2) for n in (*weights.shape, 1)], mode="edge")
    return sum(weight * padded[y : y + height, x : x + width] for (y, x), weight in np.ndenumerate(weights))


def blur(picture, radius):
    bell = np.exp(-0.5 * (np.arange(-np.ceil(radius), np.ceil(radius) + 1) / (0.4 * radius + 0.6)) ** 2)
    bell /= bell.sum()
    return convolve(convolve(picture, bell[None]), bell[:, None])


def _cubic(old, new):
    """The matrix that takes one axis from the old size to the new."""
    matrix, places = np.zeros((new, old)), np.arange(new)
    # RenderScript finds these in single precision, which shows in floats once a side has thousands of cells.
    centres = (np.float32(places + 0.5) * (np.float32(old) / np.float32(new)) - np.float32(0.5)).astype(float)
    for offset in range(-1, 3):
        cells = np.floor(centres).astype(int) + offset
        d = abs(cells - centres)
        weights = np.where(d < 1, 1.5 * d**3 - 2.5 * d**2 + 1, -0.5 * d**3 + 2.5 * d**2 - 4 * d + 2)
        matrix[places, np.clip(cells, 0, old - 1)] += weights
    return matrix


def resize(picture, width, height):
    down, across = _cubic(picture.shape[0], height), _cubic(picture.shape[1], width)
    return np.einsum("Yy,Xx,yxc->YXc", down, across, picture, optimize=True)


def color_matrix(picture, matrix, add, dtype):
    before, after = (255 if each == np.uint8 else 1 for each in (picture.dtype, dtype))
    return (picture / before @ matrix.T + add) * after


def blend(source, destination, mode):
    if mode == "xor":
        return source ^ destination
    s, d = source / 255, destination / 255
    sa, da = s[..., 3:], d[..., 3:]
    shares = {"clear": (0, 0), "src": (1, 0), "dst": (0, 1), "src_over": (1, 1 - sa), "dst_over": (1 - da, 1)}
    shares |= {"src_in": (da, 0), "dst_in": (0, sa), "src_out": (1 - da, 0), "dst_out": (0, 1 - sa), "multiply": (d, 0)}
    shares |= {"src_atop": (da, 1 - sa), "dst_atop": (1 - da, sa), "add": (1, 1), "subtract": (-1, 1)}
    of_source, of_destination = shares[mode]
    return np.round(255 * s * of_source) + np.round(255 * d * of_destination)


def lut(picture, table):
    return table[np.arange(4), picture]


def lut3d(picture, cube):
    shares = [
        np.maximum(1 - abs(picture[..., lane, None] / 255 * (size - 1) - np.arange(size)), 0)
        for lane, size in enumerate(cube.shape[2::-1])
    ]
    colours = np.einsum("yxr,yxg,yxb,bgrc->yxc", *shares, cube, optimize=("greedy", 1e8))
    return np.dstack([colours[..., :3], picture[..., 3]])


def yuv_to_rgb(luma, us, vs):
    rows, columns = np.indices(luma.shape) // 2
    y = 298 * (luma.astype(int) - 16) + 128
    u, v = (plane[rows, columns].astype(int) - 128 for plane in (us, vs))
    return np.dstack([y + 409 * v, y - 100 * u - 208 * v, y + 516 * u, np.full_like(y, 255 << 8)]) >> 8


def histogram(picture, weights=None):
    values = picture.reshape(-1, picture.shape[-1])
    if weights is not None:
        sums = (values @ np.floor(256 * weights + 0.5).astype(int) + 127) >> 8
        return np.bincount(np.minimum(sums, 255), minlength=256)
    return np.stack([np.bincount(lane, minlength=256) for lane in values.T], axis=1)
