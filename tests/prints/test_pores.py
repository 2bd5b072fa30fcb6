import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from benchmarks.pores import HELD_OUT, marked_pair, precision_recall_f, simulated_pair
from fsdist.errors import ScanError
from fsdist.prints.images import resample
from fsdist.prints.pores import filters as pore_filters
from fsdist.prints.pores.finding import find_pores
from fsdist.prints.ridge_map import map_ridges
from fsdist.simulate.prints.fields import spots

PERIOD_MM = 0.45


def ridges_with_pores(ppi, angle=0.5, pore_height=110):
    """Straight dark ridges with a pore each period, and the pores well inside the image."""
    period, side = PERIOD_MM / 25.4 * ppi, round(0.25 * ppi)
    along, across = np.array([[np.sin(angle), np.cos(angle)], [np.cos(angle), -np.sin(angle)]])
    phase = np.tensordot(across, np.indices((side, side)), 1) / period
    image = 130 - 80 * np.tanh(2 * np.cos(2 * np.pi * phase))
    pores = (np.indices((45, 45)).reshape(2, -1).T - 22) * period @ [along, across]
    each = np.ones(len(pores))
    image += spots(image.shape, pores, each * period / 10, each * pore_height)
    inside = ((pores > period) & (pores < side - period)).all(axis=1)
    return np.rint(image).astype(np.uint8), pores[inside]


@given(st.sampled_from([500, 569, 800, 1000, 1200, 2400]), st.floats(0, np.pi))
def test_each_pore_is_found_once_at_any_resolution_and_direction(ppi, angle):
    image, pores = ridges_with_pores(ppi, angle)
    near = cdist(pores, find_pores(image, ppi)) <= max(1.5, ppi / 600)
    assert (near.sum(axis=1) == 1).mean() > 0.95


@pytest.mark.parametrize("ppi", [500, 1200])
def test_ridges_without_pores_have_none(ppi):
    image, pores = ridges_with_pores(ppi, pore_height=0)
    assert cdist(pores, find_pores(image, ppi)).min(initial=99) > ppi / 100


def test_dark_specks_in_the_valleys_are_not_pores():
    image, pores = ridges_with_pores(1000)
    assert len(find_pores(255 - image, 1000)) < len(pores) / 10


def test_brightness_and_contrast_do_not_change_the_pores():
    image, _ = ridges_with_pores(1000)
    pale = image // 4 + 150
    assert precision_recall_f([(find_pores(pale, 1000), find_pores(image, 1000))])[2] > 0.97


def test_blank_images_have_no_pores():
    noise = np.random.default_rng(0).integers(0, 256, (200, 200))
    for blank in (noise, np.zeros((200, 200)), np.ones((1, 1))):
        assert find_pores(blank, 500).shape == (0, 2)


@given(st.integers(1, 70), st.integers(1, 70), st.sampled_from([450, 500, 1000, 1200, 3000]))
def test_pores_lie_inside_an_image_of_any_shape(rows, columns, ppi):
    image = np.random.default_rng(rows).integers(0, 256, (rows, columns))
    pores = find_pores(image, ppi)
    assert ((pores >= 0) & (pores < image.shape)).all()


def test_a_resolution_too_low_for_pores_is_refused():
    with pytest.raises(ScanError, match="cannot be seen at 300 ppi"):
        find_pores(ridges_with_pores(300)[0], 300)


@given(st.floats(0.05, np.pi - 0.05))
def test_the_ridge_map_gives_the_direction_and_period(angle):
    ridges = map_ridges(ridges_with_pores(500, angle, pore_height=0)[0])
    assert np.median(ridges.direction % np.pi) == pytest.approx(angle, abs=0.06)
    assert np.median(ridges.period) == pytest.approx(PERIOD_MM / 25.4 * 500, rel=0.1)


@pytest.mark.parametrize("ppi", [500, 1200])
def test_the_block_filter_equals_a_plain_correlation(ppi):
    image = np.random.default_rng(0).integers(0, 256, (101, 83), dtype=np.uint8)
    ridges = map_ridges(resample(image, ppi, 500))
    ones = np.ones_like(ridges.period)
    ridges = ridges._replace(
        direction=ones * np.pi / 16, coherence=ones, period=5 * ones, contrast=40 * ones
    )
    plain = ndimage.correlate(image.astype(float), pore_filters._filter_bank(ppi)[1], mode="mirror")
    expected = np.clip(plain / 40 * pore_filters.STEPS_PER_CONTRAST, 0, 255)
    fast = pore_filters.pore_response(image, ppi, ridges)
    np.testing.assert_allclose(fast[:-2, :-2], expected[:-2, :-2], atol=1.01)


def test_simulated_pores_are_found():
    assert precision_recall_f(map(simulated_pair, range(3)))[2] > 0.7


def test_marked_pores_that_were_not_tuned_on_are_found(real_data):
    pairs = [marked_pair(real_data / "pores", number) for number in HELD_OUT]
    assert precision_recall_f(pairs)[2] > 0.86
