import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fsdist.errors import ScanError
from fsdist.prints.images import as_grey, require_print, resample

GREY = np.arange(256, dtype=np.uint8).reshape(8, 32)
Y, X = np.indices((300, 300))
NOISE = np.random.default_rng(0).normal(size=X.shape)


def levels(field):
    return np.rint(field).clip(0, 255).astype(np.uint8)


def as_jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=50)
    return as_grey(Image.open(file))


def with_reversed_palette(grey):
    image = Image.fromarray(255 - grey)
    image.putpalette(np.arange(255, -1, -1, dtype=np.uint8).repeat(3).tobytes())
    return image


SAME_AS_GREY = {
    "rgb": np.dstack([GREY] * 3),
    "rgba": np.dstack([GREY] * 3 + [np.full_like(GREY, 255)]),
    "one channel": GREY[..., None],
    "16 bits": GREY.astype(np.uint16) * 257,
    "big-endian": (GREY.astype(np.uint16) * 257).astype(">u2"),
    "12 bits": np.rint(GREY / 255 * 4095).astype(np.uint16),
    "wide integers": GREY.astype(np.int64),
    "floats to 1": GREY / 255,
    "floats to 255": GREY.astype(np.float32),
    "lists": GREY.tolist(),
    "column-major": np.asfortranarray(GREY),
    "read-only": np.frombuffer(GREY.tobytes(), np.uint8).reshape(GREY.shape),
    "palette": with_reversed_palette(GREY),
}


@pytest.mark.parametrize("form", SAME_AS_GREY)
def test_every_form_of_an_image_gives_the_same_grey(form):
    grey = as_grey(SAME_AS_GREY[form])
    np.testing.assert_array_equal(grey, GREY, strict=True)
    assert grey.flags.c_contiguous
    assert grey.flags.writeable


def test_true_and_transparent_pixels_are_white():
    assert as_grey([[True, False]]).tolist() == [[255, 0]]
    assert as_grey(np.zeros((1, 1, 4), np.uint8)).tolist() == [[255]]


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.zeros(9), "not an image"),
        (np.zeros((0, 9)), "not an image"),
        (np.zeros((3, 9, 9)), "not an image"),
        ("print.png", "array of grey levels"),
        ([[1, 2], [3]], "differ in length"),
        ([[0.5, np.nan]], "NaN"),
        ([[-1.0, 1.0]], "run from -1 to 1"),
        ([[0, 10**6]], "Scale them"),
        (np.broadcast_to(0, (10**5, 10**5)), "limit"),
    ],
)
def test_what_is_no_image_is_refused_with_the_cause(image, cause):
    with pytest.raises(ScanError, match=cause):
        as_grey(image)


@given(st.sampled_from([300, 500, 569, 1000, 1200, 1500]), st.integers(60, 99))
def test_resampling_keeps_the_field_and_its_brightness(ppi, side):
    image = levels(128 + 20 * NOISE[:side, :70])
    standard = resample(image, ppi, 500)
    assert np.abs(np.subtract(standard.shape, np.multiply(image.shape, 500 / ppi))).max() < 1
    assert standard.mean() == pytest.approx(image.mean(), abs=1)


@pytest.mark.parametrize("ppi", [0, -500, 72, float("nan"), 1e9, None, "500"])
def test_an_impossible_resolution_is_refused(ppi):
    with pytest.raises(ScanError, match="resolution must be"):
        require_print(GREY, ppi)


BLANKS = {
    "white": 255 + 0 * X,
    "black": 0 * X,
    "gradient": X / 2 + Y / 5,
    "vignette": 230 - ((X - 150) ** 2 + (Y - 150) ** 2) / 400 + NOISE,
    "sensor noise": 200 + 5 * NOISE,
    "loud noise": 128 + 70 * NOISE,
    "compressed noise": as_jpeg(levels(200 + 3 * NOISE)),
    "banding": 200 + 3 * NOISE[0] + NOISE,
    "an edge": 20 + 200 * (X > Y) + NOISE,
    "a scratch": 255 * (abs(X - 100) > 1),
}


@pytest.mark.parametrize("ppi", [500, 1000])
@pytest.mark.parametrize("blank", BLANKS)
def test_a_blank_image_is_refused(blank, ppi):
    with pytest.raises(ScanError, match="blank"):
        require_print(levels(BLANKS[blank]), ppi)


@given(st.floats(0, np.pi), st.floats(5, 12), st.floats(4, 100))
def test_a_small_patch_of_ridges_is_a_print_however_faint(angle, period, amplitude):
    ridges = np.sin(2 * np.pi * (X * np.cos(angle) + Y * np.sin(angle)) / period)
    patch = (X < 70) & (Y < 70)
    require_print(levels(128 + amplitude * ridges * patch + 0.5 * NOISE), 500)


def test_smallness_is_judged_in_millimetres():
    ridges = levels(128 + 80 * np.sin(X / 2))[:100, :100].copy()
    require_print(ridges, 500)
    with pytest.raises(ScanError, match="too small: 100x100"):
        require_print(ridges, 1000)


def test_no_real_print_is_taken_for_blank(real_data):
    for pattern, ppi in [("prints/hiscan/Fake/*/*", 1000), ("pores/*.jpg", 1200)]:
        paths = list(real_data.glob(pattern))
        assert paths
        for path in paths:
            require_print(as_grey(Image.open(path)), ppi)
