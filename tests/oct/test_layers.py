import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import convolve1d, median_filter

import fsdist
from benchmarks.oct_layers import against_labels
from fsdist.errors import ScanError
from fsdist.oct.layers import ascans
from fsdist.oct.layers.candidates import find_candidates
from fsdist.oct.layers.intensity import intensity_range, to_grey
from fsdist.oct.layers.neighbours import median_3x3
from fsdist.profile.scanner import BUILT_IN
from testbed import plain_oct
from testbed.phantoms import phantom
from testbed.real_volumes import read_bscans, real_bscans

PAPER, ZJUT = BUILT_IN["oct-finger"], BUILT_IN["zjut-eifd"]
STRIP = (30, 200, 512)
seeds = st.integers(0, 10_000)


def errors(found, truth):
    return np.abs(found.values - truth[1::3, 1::3][: len(found), : found.shape[1]])


@given(seeds, st.integers(1, 6), st.integers(32, 200))
def test_sums_and_smoothing_match_numpy(seed, half_width, depth):
    band = np.random.default_rng(seed).integers(0, 256, (3, 13, depth), np.uint8)
    sums, sharp, smooth = np.empty((3, 4, depth), np.int16)
    ascans.sum_columns(band, sums)
    for column, out in zip(sums, sharp, strict=True):
        ascans.smooth_along_z(column, half_width, out)
    ascans.smooth_along_x(sharp, smooth)
    assert np.array_equal(sums, np.rint(9 * plain_oct.column_means(band)[0]))
    boxed = convolve1d(sums.astype(int), np.ones(2 * half_width + 1))
    assert np.array_equal(sharp[:, half_width:-half_width], boxed[:, half_width:-half_width])
    assert np.abs(smooth - convolve1d(sharp / 4, [1, 2, 1], axis=0)).max() <= 1


@given(seeds, st.integers(0, 90), st.integers(1, 12), st.integers(0, 30_000))
def test_searches_along_z_match_numpy(seed, start, lag, rise):
    values = np.random.default_rng(seed).integers(0, 30_000, 150, np.int16)
    first = max(start, lag)
    rises = values[first:] - values[first - lag : -lag]
    over = np.flatnonzero(rises > rise)
    assert ascans.peak_between(values, start, 140) == start + values[start:140].argmax()
    assert ascans.mean_between(values, start, 400) == pytest.approx(values[start:].mean())
    assert ascans.greatest_rise(values, start, lag) == rises.max()
    assert ascans.first_rise(values, start, lag, rise) == (first + over[0] if len(over) else -1)


@given(seeds, st.integers(1, 9), st.integers(1, 40))
def test_the_median_filter_matches_scipy(seed, rows, columns):
    values = np.random.default_rng(seed).random((rows, columns), np.float32)
    assert np.array_equal(median_3x3(values), median_filter(values, 3))


def test_on_a_clean_scan_the_outer_layer_is_where_plain_numpy_puts_it():
    volume, _ = fsdist.simulate_volume(3, shape=STRIP, faulty_share=0)
    plain, _ = plain_oct.candidates(volume)
    assert np.abs(find_candidates(volume, PAPER).outer - plain).mean() < 0.6


@pytest.mark.parametrize("thickness_um", [110, 300, 700])
@pytest.mark.parametrize("scanner", [PAPER, ZJUT], ids=["in air", "under glass"])
def test_both_layers_are_found_in_thin_and_thick_skin(scanner, thickness_um):
    volume, truth = fsdist.simulate_volume(5, "none", scanner, STRIP, thickness_um=thickness_um)
    found = fsdist.assess(volume, scanner)
    assert errors(found.outer_depth, truth.outer_depth).mean() < 0.6
    assert errors(found.inner_depth, truth.inner_depth).mean() < 3


def test_the_outer_layer_follows_the_skin_where_it_leaves_the_glass():
    volume, truth = fsdist.simulate_volume(2, "none", ZJUT, (30, 900, 400), contact=0.3)
    apart = (truth.outer_depth - truth.glass_depth)[1::3, 1::3] > 10
    assert apart.mean() > 0.1
    assert np.nanmean(errors(fsdist.assess(volume, ZJUT).outer_depth, truth.outer_depth)[apart]) < 1


@pytest.mark.parametrize(
    "change",
    [
        lambda v: v // 5,
        lambda v: v // 2 + 100,
        lambda v: np.minimum(v * 2.5, 255),
        lambda v: np.maximum(v, 250 * np.exp(-np.arange(512) / 6)),
    ],
    ids=["dim", "offset", "saturated", "glare at the top"],
)
def test_another_gain_or_offset_leaves_the_outer_layer_in_place(change):
    volume, truth = phantom(2)
    found = fsdist.assess(change(volume[:30]).astype(np.uint8), PAPER)
    assert errors(found.outer_depth, truth).mean() < 0.8


@pytest.mark.parametrize("scanner", [PAPER, ZJUT], ids=["air", "glass"])
def test_there_are_no_layers_without_a_finger(scanner):
    found = fsdist.assess(fsdist.simulate_volume(0, "no_finger", scanner, STRIP)[0], scanner)
    assert found.outer_depth.isnull().all()
    assert found.inner_depth.isnull().all()
    assert np.isnan(found.qs1)


@given(st.lists(st.integers(0, 10), max_size=4))
def test_candidates_do_not_depend_on_the_slabs(cuts):
    volume, _ = fsdist.simulate_volume(1, "none", ZJUT, (32, 100, 200))
    parts = [
        find_candidates(slab, ZJUT) for slab in np.split(volume, 3 * np.sort(cuts).astype(int))
    ]
    for whole, *pieces in zip(find_candidates(volume, ZJUT), *parts, strict=True):
        assert np.array_equal(whole, np.concatenate(pieces), equal_nan=True)


def test_real_layers_lie_on_their_labels(real_data):
    found = fsdist.assess(real_bscans(real_data), ZJUT)
    inside, error = against_labels(found.outer_depth.values, found.inner_depth.values, real_data)
    assert found.defect == "too_small"
    assert inside >= 0.97
    assert error <= 3.5


def test_bare_glass_beside_a_real_fingertip_is_not_skin(real_data):
    tip = read_bscans(real_data / "oct/single-bscans")[0]
    outer = fsdist.assess(np.stack([tip] * 3), ZJUT).outer_depth[0]
    assert outer.sel(x=slice(0, 240)).isnull().all()
    assert (outer.sel(x=slice(600, 1200)) > 212).all()  # the glass is at 200 to 210


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i2", "f2", "f4", "f8"])
def test_grey_levels_match_numpy(dtype):
    values = np.random.default_rng(0).uniform(0, 200, (4, 5, 40)).astype(dtype)
    expected = np.clip((values.astype(float) - 20) * 255 / 160 + 0.5, 0, 255).astype(np.uint8)
    assert np.array_equal(to_grey(values, (20, 180)), expected)


def test_eight_bits_are_not_copied():
    slab = np.zeros((3, 3, 40), np.uint8)
    assert to_grey(slab, intensity_range(slab)) is slab


def test_voxels_that_are_not_finite_stay_out_of_the_range():
    slab = np.array([[[np.nan, -np.inf, -3, 5, np.inf]]])
    assert intensity_range(slab) == (-3, 5)
    assert to_grey(slab, (-3, 5)).ravel().tolist() == [0, 0, 0, 255, 255]
    assert intensity_range(slab[..., :2]) == (np.inf, -np.inf)


def test_complex_voxels_are_refused():
    with pytest.raises(ScanError, match="integers or floats"):
        fsdist.assess(np.zeros((3, 3, 40), complex), PAPER)


def test_skin_that_curves_steeply_away_from_the_glass_is_followed():
    volume, truth = phantom(33, glass=True)
    on_glass = BUILT_IN["oct-finger"].model_copy(update={"cover_glass": True})
    error = fsdist.assess(volume, on_glass).outer_depth - truth[1:-2:3, 1:-2:3]
    assert np.nanmean(abs(error)) < 2
