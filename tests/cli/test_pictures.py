"""Pictures as cameras and editors save them go through `rsbuild run` whole."""

import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms

from tests.support.scripts import write_script

RANDOM = np.random.default_rng(3)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
COPIES = """
uchar4 RS_KERNEL bytes(uchar4 v) { return v; }
ushort4 RS_KERNEL shorts(ushort4 v) { return v; }
float4 RS_KERNEL floats(float4 v) { return v; }
uchar RS_KERNEL grey(uchar v) { return v; }
"""


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return write_script(tmp_path_factory.mktemp("pictures") / "copies.rs", COPIES)


def png(width, height, bits, colour_type, data, **chunks):
    header = struct.pack(">2I5B", width, height, bits, colour_type, 0, 0, 0)
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(data), "IEND": b""}
    bodies = (name.encode() + content for name, content in parts.items())
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body)) for body in bodies
    )


@pytest.mark.parametrize(
    ("colour_type", "channels"), [(0, [0, 0, 0]), (4, [0, 0, 0, 1]), (2, [0, 1, 2]), (6, [0, 1, 2, 3])]
)
def test_sixteen_bits_survive_in_every_colour_type(command, copies, colour_type, channels):
    levels = RANDOM.integers(0, 65536, (3, 5, max(channels) + 1), np.uint16)
    exif = Image.Exif()
    exif[0x0112] = 3  # upside down
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels)
    Path("in.png").write_bytes(png(5, 3, 16, colour_type, rows, eXIf=exif.tobytes()[6:]))
    expected = np.full((3, 5, 4), 65535)
    expected[..., : len(channels)] = levels[::-1, ::-1, channels]
    assert command("run", copies, "in.png -k floats -o through.png") == (0, "", "")
    assert command("run", copies, "through.png -k shorts -o out.npy") == (0, "", "")
    np.testing.assert_array_equal(np.load("out.npy"), expected)
    assert command("run", copies, "in.png -k bytes -o out.png") == (0, "", "")
    np.testing.assert_array_equal(Image.open("out.png"), np.rint(expected / 257))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_turned_upright(command, copies, orientation):
    upright = RANDOM.integers(0, 256, (3, 5, 4), np.uint8)
    flipped = [upright, upright[:, ::-1], upright[::-1, ::-1], upright[::-1]][(orientation - 1) % 4]
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(flipped.swapaxes(0, 1) if orientation > 4 else flipped).save("in.png", exif=exif)
    assert command("run", copies, "in.png -k bytes -o out.png")[0] == 0
    np.testing.assert_array_equal(Image.open("out.png"), upright)


def test_a_palette_and_an_invisible_colour_keep_their_transparency(command, copies):
    Path("palette.png").write_bytes(png(2, 1, 8, 3, b"\0\1\0", PLTE=bytes([1, 2, 3, 40, 50, 60]), tRNS=b"\x80"))
    Path("deep.png").write_bytes(png(2, 1, 16, 0, b"\0\1\2\3\4", tRNS=b"\1\2"))
    assert command("run", copies, "palette.png -k bytes -o out.npy")[0] == 0
    assert np.load("out.npy").tolist() == [[[40, 50, 60, 255], [1, 2, 3, 128]]]
    assert command("run", copies, "deep.png -k shorts -o out.npy")[0] == 0
    assert np.load("out.npy").tolist() == [[[258, 258, 258, 0], [772, 772, 772, 65535]]]


@pytest.mark.parametrize(("kernel", "output"), [("bytes", "out.png"), ("bytes", "out.jpg"), ("shorts", "out.png")])
def test_the_colour_profile_is_kept(command, copies, kernel, output):
    Image.fromarray(RANDOM.integers(0, 256, (4, 4, 3), np.uint8)).save("in.jpg", icc_profile=PROFILE)
    assert command("run", copies, f"in.jpg -k {kernel} -o {output}")[0] == 0
    assert Image.open(output).info["icc_profile"] == PROFILE


def test_a_grey_output_gets_no_colour_profile(command, copies):
    Image.new("RGB", (4, 4)).save("in.jpg", icc_profile=PROFILE)
    assert command("run", copies, "in.jpg -k grey -o out.png")[0] == 0
    assert "icc_profile" not in Image.open("out.png").info


def test_inks_become_light(command, copies):
    Image.new("CMYK", (8, 8), (255, 0, 55, 0)).save("in.jpg", quality=100)
    assert command("run", copies, "in.jpg -k bytes -o out.npy")[0] == 0
    assert np.abs(np.load("out.npy") - [0, 255, 200, 255]).max() <= 1


def grey_ink_profile():
    """An ICC profile for CMYK in which every mixture without black prints as one grey, of lightness 50."""
    ramp, identity = bytes(range(256)), struct.pack(">9i", *np.eye(3, dtype=int).ravel() << 16)
    corners = bytes([128, 128, 128, 0, 128, 128]) * 8  # as Lab, without black ink and with it
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + identity + ramp * 4 + corners + ramp * 3
    header = struct.pack(">I4xI12s12x4s88x", 144 + len(table), 2 << 24, b"prtrCMYKLab ", b"acsp")
    return header + struct.pack(">I4s2I", 1, b"A2B0", 144, len(table)) + table


def test_inks_go_through_their_profile(command, copies):
    Image.new("CMYK", (8, 8), (255, 0, 55, 0)).save("in.jpg", icc_profile=grey_ink_profile())
    assert command("run", copies, "in.jpg -k bytes -o out.png")[0] == 0
    assert np.abs(np.asarray(Image.open("out.png")) - [119, 119, 119, 255]).max() <= 2


def test_a_jpeg_of_200_megapixels(command, copies):
    picture = Image.new("L", (16320, 12240), 30)
    picture.paste(220, (16312, 12232, 16320, 12240))
    picture.save("in.jpg")
    assert command("run", copies, "in.jpg -k grey -o out.npy") == (0, "", "")
    out = np.load("out.npy", mmap_mode="r")
    assert (out.shape, out[0, 0], out[-1, -1]) == ((12240, 16320), 30, 220)
    Path("out.npy").unlink()


def test_a_picture_too_large_for_an_allocation_is_refused_undecoded(command, copies):
    Path("in.png").write_bytes(png(30000, 30000, 8, 2, b""))
    status, _, errors = command("run", copies, "in.png -k bytes -o out.png")
    assert (status, "needs 3,600,000,000 bytes for 30000x30000 cells" in errors) == (2, True)
