import struct

import imagecodecs
import matplotlib
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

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
@pytest.mark.parametrize(("name", "mode"), [("a.tif", "L"), ("a.png", "P"), ("a.jpg", "L")])
def test_images_are_turned_as_viewers_turn_them(tmp_path, orientation, name, mode):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(GREY[:17]).convert(mode).save(tmp_path / name, exif=exif)
    shown = ImageOps.exif_transpose(Image.open(tmp_path / name))
    assert np.array_equal(read(tmp_path)[0].pixels, shown)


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
    (tmp_path / "c.wsq").write_bytes((tmp_path / "a.wsq").read_bytes() + b"\r\n")
    whole, cut, with_line_end = read(tmp_path)
    assert np.array_equal(with_line_end.pixels, whole.pixels)
    assert np.abs(whole.pixels - ridges.astype(int)).mean() < 5
    assert "cut short" in str(cut)


def test_wsq_equals_the_reference_decodes(real_data):
    pytest.importorskip("wsq")
    paths = sorted((real_data / "files/wsq").glob("*.wsq"))
    assert paths
    for path in paths:
        assert np.array_equal(read(path)[0].pixels, Image.open(path.with_suffix(".png")))


# On a white ground, with no black pixel.
PRINT = np.pad(
    np.random.default_rng(1).integers(1, 255, (40, 31), np.uint8), 5, constant_values=255
)
INK = np.where(PRINT == 255, 0, PRINT).astype(np.uint8)
OPAQUE = np.where(PRINT == 255, 0, 255).astype(np.uint8)


def with_palette(indices, colours):
    image = Image.fromarray(indices).convert("P")
    image.putpalette(np.asarray(colours, np.uint8).tobytes())
    return image


def colour_map(name):
    return matplotlib.colormaps[name](np.arange(256), bytes=True)[:, :3]


def with_hot_pixels(pixels, level):
    pixels[0, :3] = level
    return pixels


def bmp_without_palette(path):
    rows = np.pad(PRINT[::-1], ((0, 0), (0, -PRINT.shape[1] % 4))).tobytes()
    header = struct.pack("<IiiHH24x", 40, *PRINT.shape[::-1], 1, 8)
    path.write_bytes(struct.pack("<2sI4xI", b"BM", 54 + len(rows), 54) + header + rows)


def pgm(pixels, most, plain=False):
    values = " ".join(map(str, pixels.flat)).encode() if plain else pixels.astype(">u2").tobytes()
    return b"P%d\n# a\n%d %d\n%d\n" % (2 if plain else 5, *pixels.shape[::-1], most) + values


def tiff_of(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def with_a_false_next_page(path):
    tifffile.imwrite(path, PRINT, metadata=None)
    with tifffile.TiffFile(path) as tiff:
        place = tiff.pages.next_page_offset
    content = bytearray(path.read_bytes())
    struct.pack_into("<I", content, place, len(content))
    path.write_bytes(content)


DEEP = PRINT.astype(np.uint16) << 4
WAYS_TO_SAVE = {
    "transparent palette.png": lambda path: with_palette(INK, np.arange(256).repeat(3)).save(
        path, transparency=0
    ),
    "transparent level.png": lambda path: Image.fromarray(INK).save(path, transparency=0),
    "transparent colour.png": lambda path: (
        Image.fromarray(INK).convert("RGB").save(path, transparency=(0, 0, 0))
    ),
    "premultiplied.tif": tiff_of(
        np.dstack([0 * PRINT] * 3 + [255 - PRINT]), photometric="rgb", extrasamples=["assocalpha"]
    ),
    "padding channel.tif": tiff_of(
        np.dstack([PRINT] * 4), photometric="rgb", extrasamples=["unspecified"]
    ),
    "negative with alpha.tif": tiff_of(
        np.dstack([255 - INK, OPAQUE]), photometric="miniswhite", extrasamples=["unassalpha"]
    ),
    "jet.bmp": lambda path: with_palette(PRINT, colour_map("jet")).save(path),
    "viridis.png": lambda path: with_palette(PRINT, colour_map("viridis")).save(path),
    "hot.tif": lambda path: with_palette(PRINT, colour_map("hot")).save(path),
    "ycbcr.tif": lambda path: Image.fromarray(PRINT).convert("YCbCr").save(path),
    "hot pixels.tif": tiff_of(with_hot_pixels(DEEP.copy(), 65535)),
    "hot floats.tif": tiff_of(with_hot_pixels(PRINT / 255, 40)),
    "negative floats.tif": tiff_of(1 - PRINT / 255, photometric="miniswhite"),
    "negative 12 bits.tif": tiff_of(4095 - DEEP, photometric="miniswhite"),
    "false next page.tif": with_a_false_next_page,
    "no palette.bmp": bmp_without_palette,
    "12 bits.pgm": lambda path: path.write_bytes(pgm(DEEP, 4095)),
    "text.pgm": lambda path: path.write_bytes(pgm(DEEP, 4095, plain=True)),
    "8 bits.jp2": lambda path: Image.fromarray(PRINT).save(path),
    "12 bits.j2k": lambda path: path.write_bytes(
        imagecodecs.jpeg2k_encode(DEEP, codecformat="j2k", bitspersample=12)
    ),
}


@pytest.mark.parametrize("name", WAYS_TO_SAVE)
def test_grey_levels_are_those_that_the_sensor_gave(tmp_path, name):
    WAYS_TO_SAVE[name](tmp_path / name)
    (image,) = read(tmp_path)
    np.testing.assert_array_equal(image.pixels, PRINT, strict=True)


def test_false_colours_are_refused_and_a_tint_or_a_mark_is_not(tmp_path):
    marked = np.dstack([PRINT] * 3)
    marked[:20, :20] = (255, 0, 0)
    Image.fromarray(colour_map("jet")[PRINT]).save(tmp_path / "a.png")
    Image.fromarray((PRINT[..., None] * [1, 0.8, 0.5]).astype("u1")).save(tmp_path / "b.png")
    Image.fromarray(marked).save(tmp_path / "c.png")
    false, tinted, marked = read(tmp_path)
    assert "false colours" in str(false)
    assert np.corrcoef(tinted.pixels.flat, PRINT.flat)[0, 1] > 0.999
    assert np.array_equal(marked.pixels[20:], PRINT[20:])


def test_a_dark_frame_shares_the_scale_of_its_series_in_any_batch(tmp_path):
    for frame, dimming in enumerate([8, 2, 1]):
        tifffile.imwrite(tmp_path / f"frame_{frame}.tif", DEEP // dimming)
    tifffile.imwrite(tmp_path / "other.tif", DEEP * 16)
    (dark,) = read_prints(find_prints(tmp_path).inputs[:1])
    assert np.array_equal(dark.pixels, PRINT // 8)
    assert all(np.array_equal(image.pixels, PRINT) for image in read(tmp_path)[2:])


def test_bscans_keep_their_values_whatever_range_a_pgm_states(tmp_path, request):
    for number in (1, 2):
        (tmp_path / f"{number}.pgm").write_bytes(pgm(DEEP, 4095))
    assert np.array_equal(request.getfixturevalue("read")(tmp_path)[0].T, DEEP)
