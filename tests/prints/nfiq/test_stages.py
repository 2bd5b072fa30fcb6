import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter

from fsdist.errors import ScanError
from fsdist.prints.nfiq import nfiq
from fsdist.prints.nfiq.blocks import INVALID, PADDING, turned_grid, working_image
from fsdist.prints.nfiq.candidates import detection
from fsdist.prints.nfiq.maps.binarisation import binarise
from fsdist.prints.nfiq.maps.contrast import low_contrast_windows
from fsdist.prints.nfiq.maps.flow import clean_directions
from fsdist.prints.nfiq.maps.windows import Windows
from fsdist.prints.nfiq.minutiae import BIFURCATION, RIDGE_ENDING
from fsdist.prints.nfiq.stages import LONGEST_SIDE, analyse

seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(17, 90), st.integers(17, 90))


def ridges(phase):
    return np.rint(127 + 110 * np.cos(phase)).astype(np.uint8)


def whorl(scale=1):
    """Rings nine pixels apart at 500 ppi, with a minutia at each of 36 twists of the phase."""
    y, x = (np.indices((360 * scale, 320 * scale)) + 0.5) / scale
    phase = 2 * np.pi / 9 * np.hypot(y - 180, x - 160)
    for row, column in np.ndindex(6, 6):
        phase += (-1) ** (row + column) * np.arctan2(y - 55 - 50 * row, x - 47 - 45 * column)
    return ridges(phase)


def mottle(shape, seed, gain=600):
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 1.2)
    return (128 + gain * noise).clip(0, 255).astype(np.uint8)


def test_a_clean_print_is_good_and_a_smudged_one_is_poor():
    smudged = (0.2 * whorl() + 0.8 * mottle(whorl().shape, 0, gain=200)).astype(np.uint8)
    assert nfiq(whorl()) <= 2
    assert nfiq(smudged) >= 4


@pytest.mark.parametrize("direction", range(16))
def test_straight_ridges_have_their_direction_and_no_minutiae(direction):
    y, x = np.indices((96, 96))
    angle = direction * np.pi / 16
    found = analyse(ridges(2 * np.pi / 8 * (x * np.cos(angle) + y * np.sin(angle))))
    assert (found.maps.direction[1:-1, 1:-1] == direction).all()
    assert len(found.minutiae) == 0


def test_a_ridge_ending_is_a_bifurcation_in_the_negative():
    y, x = np.indices((128, 128)) - 64
    image = ridges(2 * np.pi / 9 * x + np.arctan2(y, x) + np.pi / 2)
    (one,), (other,) = analyse(image).minutiae, analyse(255 - image).minutiae
    assert {one["kind"], other["kind"]} == {RIDGE_ENDING, BIFURCATION}
    assert np.hypot(one["x"] - 64, one["y"] - 64) < 6


@pytest.mark.parametrize("shape", [(1, 1), (16, 400), (400, 3), (17, 17), (25, 24), (300, 300)])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_blank_and_tiny_images_are_the_worst_class(shape, level):
    assert nfiq(np.full(shape, level, np.uint8)) == 5


@pytest.mark.parametrize(
    "save",
    [
        np.asfortranarray,
        lambda image: np.broadcast_to(image, image.shape),  # read-only
        lambda image: image.repeat(2, axis=1)[:, ::2],
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image / 255,
        lambda image: np.dstack([image] * 3),
    ],
)
def test_the_form_of_the_array_does_not_change_the_class(save):
    assert nfiq(save(whorl())) == nfiq(whorl()) < 5


def test_the_image_is_left_as_it_was():
    image = whorl()
    nfiq(image)
    assert_array_equal(image, whorl())


def test_a_finer_scan_is_judged_at_500_ppi():
    assert nfiq(whorl(scale=2), ppi=1000) == nfiq(whorl()) != nfiq(whorl(scale=2))


@pytest.mark.parametrize(
    ("shape", "ppi", "cause"),
    [
        ((50,), 500, "not an image"),
        ((50, 50), 72, "resolution"),
        ((20, LONGEST_SIDE + 1), 500, "Crop"),
    ],
)
def test_what_cannot_be_judged_is_refused_with_the_cause(shape, ppi, cause):
    with pytest.raises(ScanError, match=cause):
        nfiq(np.zeros(shape, np.uint8), ppi)


def test_running_out_of_room_for_candidates_changes_nothing(monkeypatch):
    image = mottle((120, 120), 1)
    expected = analyse(image)
    monkeypatch.setattr(detection, "_PIXELS_PER_CANDIDATE", image.size)
    found = analyse(image)
    assert len(found.minutiae) > 4
    assert_array_equal(found.minutiae, expected.minutiae)
    assert_array_equal(found.binary, expected.binary)


def test_a_stray_direction_gives_way_and_a_gap_is_filled():
    estimate = np.full((9, 9), 3, np.int8)
    estimate[2, 2], estimate[4:7, 4:7] = 11, INVALID
    cleaned = clean_directions(estimate, np.zeros((9, 9), bool))
    assert_array_equal(cleaned, np.pad(np.full((7, 7), 3), 1, constant_values=INVALID))


@given(shapes, seeds)
def test_low_contrast_equals_that_of_sorted_windows(shape, seed):
    working = working_image(mottle(shape, seed, gain=30))
    tops, lefts = (
        PADDING + np.clip(np.minimum(np.arange(0, side, 8), side - 8) - 8, 0, side - 25)
        for side in shape
    )
    views = sliding_window_view(working, (24, 24))[tops[:, None], lefts]
    levels = np.sort(views.reshape(len(tops), len(lefts), -1))
    windows = Windows.of(working)
    expected = levels[..., 518] - levels[..., 57] < 5
    assert_array_equal(low_contrast_windows(windows)[windows.of_block], expected)


@given(shapes, seeds)
def test_binarisation_equals_its_plain_form(shape, seed):
    rng = np.random.default_rng(seed)
    working = working_image(rng.integers(0, 256, shape, np.uint8))
    inner = rng.integers(INVALID, 16, [(side + 7) // 8 - 2 for side in shape], np.int8)
    direction = np.pad(inner, 1, constant_values=INVALID)

    y, x = np.indices(shape)[..., None, None]
    own = direction[y // 8, x // 8][..., 0, 0]
    dy, dx = turned_grid(7, 9, centre=0)
    lines = working[PADDING + y + dy[own], PADDING + x + dx[own]].sum(axis=-1)
    expected = (own != INVALID) & (9 * lines[..., 4] < lines.sum(axis=-1))
    for view in [expected, expected.T] * 3:
        for i in range(1, view.shape[1] - 1):
            view[:, i] = np.where(view[:, i - 1] == view[:, i + 1], view[:, i - 1], view[:, i])
    assert_array_equal(binarise(working, direction), expected)


@given(shapes, seeds)
def test_minutiae_lie_on_their_own_colour_in_blocks_with_a_direction(shape, seed):
    found = analyse(mottle(shape, seed))
    y, x = found.minutiae["y"], found.minutiae["x"]
    assert_array_equal(found.binary[y, x], found.minutiae["kind"])
    assert (found.maps.direction[y // 8, x // 8] != INVALID).all()
    assert ((found.reliability > 0) & (found.reliability < 1)).all()
