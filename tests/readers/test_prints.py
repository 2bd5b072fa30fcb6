import struct

import numpy as np
import pytest
import tifffile
from PIL import Image

from fsdist.errors import ScanError
from fsdist.readers.discovery.listing import find_prints
from fsdist.readers.prints import read_prints

GREY = np.random.default_rng(0).integers(0, 256, (21, 17), np.uint8)


def read(source):
    return list(read_prints(find_prints(source).inputs))


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA"])
def test_grey_is_the_same_however_it_was_saved(tmp_path, suffix, mode):
    Image.fromarray(GREY).convert(mode).save(tmp_path / f"a.{suffix}")
    (image,) = read(tmp_path)
    np.testing.assert_array_equal(image.pixels, GREY, strict=True)
    assert image.pixels.flags.c_contiguous


@pytest.mark.parametrize(
    "pixels", [GREY * np.uint16(257), GREY * np.uint16(16), GREY.astype("u2"), GREY / 255]
)
def test_deeper_images_scale_to_eight_bits(tmp_path, pixels):
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    assert np.array_equal(read(tmp_path)[0].pixels, GREY)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif"])
def test_black_and_white_becomes_0_and_255(tmp_path, suffix):
    Image.fromarray(GREY > 127).save(tmp_path / f"a.{suffix}")
    assert np.array_equal(read(tmp_path)[0].pixels, (GREY > 127) * 255)


def test_ink_on_a_transparent_ground_lies_on_white(tmp_path):
    Image.fromarray(np.dstack([0 * GREY, 255 - GREY])).save(tmp_path / "a.png")
    assert np.array_equal(read(tmp_path)[0].pixels, GREY)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiffs_are_turned_as_viewers_turn_them(tmp_path, orientation):
    square = Image.fromarray(GREY[:17])
    square.save(tmp_path / "a.tif", tiffinfo={274: orientation})
    assert np.array_equal(read(tmp_path)[0].pixels, Image.open(tmp_path / "a.tif"))


@pytest.mark.parametrize("suffix", ["png", "bmp", "tif", "jpg"])
@pytest.mark.parametrize(
    ("dpi", "ppi"),
    [
        ((500, 500), 500),
        ((1000, 1000), 1000),
        ((96, 96), None),
        ((300, 300), None),
        ((500, 1000), None),
    ],
)
def test_only_believable_resolutions_are_taken(tmp_path, suffix, dpi, ppi):
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}", dpi=dpi)
    assert read(tmp_path)[0].header_ppi == ppi


def test_a_bad_file_fails_alone_and_in_its_place(tmp_path):
    for name in ("a.png", "c.png", "c.bmp", "d.png", "e.bmp", "f.bmp"):
        Image.fromarray(GREY).save(tmp_path / name)
    (tmp_path / "b.png").write_text("<html>Not found</html>")
    flipped = bytearray((tmp_path / "d.png").read_bytes())
    flipped[100] ^= 1
    (tmp_path / "d.png").write_bytes(flipped)
    huge = bytearray((tmp_path / "e.bmp").read_bytes())
    struct.pack_into("<ii", huge, 18, 8000, 8000)
    (tmp_path / "e.bmp").write_bytes(huge)
    first, *faults, last = read(tmp_path)
    assert np.array_equal(first.pixels, last.pixels)
    causes = ["b.png: it is a web page", "one name", "d.png: it is damaged", "past the limit"]
    for fault, cause in zip(faults, causes, strict=True):
        assert isinstance(fault, ScanError)
        assert cause in str(fault)


def test_a_truncated_wsq_file_fails_without_a_crash(tmp_path):
    codec = pytest.importorskip("_wsq")
    rows, columns = np.mgrid[:256, :300]
    ridges = (128 + 100 * np.sin(rows / 2 + columns / 3)).astype(np.uint8)
    (tmp_path / "a.wsq").write_bytes(codec.compress(ridges.tobytes(), *ridges.shape, 12))
    (tmp_path / "b.wsq").write_bytes((tmp_path / "a.wsq").read_bytes()[:1500])
    whole, cut = read(tmp_path)
    assert np.abs(whole.pixels - ridges.astype(int)).mean() < 5
    assert "cut short" in str(cut)


def test_wsq_equals_the_reference_decodes(real_data):
    pytest.importorskip("wsq")
    paths = sorted((real_data / "files/wsq").glob("*.wsq"))
    assert paths
    for path in paths:
        assert np.array_equal(read(path)[0].pixels, Image.open(path.with_suffix(".png")))
