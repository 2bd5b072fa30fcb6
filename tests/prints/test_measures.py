import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

from fsdist.errors import ScanError
from fsdist.prints.features import print_features
from fsdist.prints.measures import PAPER_FEATURES, measure_print
from fsdist.prints.nfiq import nfiq
from fsdist.prints.pores.finding import find_pores
from fsdist.prints.pores.frequency import band_energy, pore_frequency
from fsdist.prints.ridge_map import map_ridges
from fsdist.prints.statistics import histogram_statistics
from fsdist.prints.thinning import ridge_paths, thinned
from fsdist.simulate.prints.files import subject_prints


@pytest.fixture(scope="module", params=[500, 1000])
def live_print(request):
    truth, image = next(subject_prints(1, 0, 1, [request.param], ["normal"]))
    return image, truth.ppi


def level_ridges(ripple=0, wavelength=12.8):
    y, x = np.indices((90, 250))
    grey = 128 + 70 * np.cos(2 * np.pi * y / 9) + ripple * np.sin(2 * np.pi * x / wavelength)
    return np.rint(grey).astype(np.uint8)


def frequency_of(image):
    return pore_frequency(image, 500, map_ridges(image))


@given(st.integers(0, 999))
def test_the_statistics_are_those_of_the_equalised_image(seed):
    image = (255 * np.random.default_rng(seed).beta(0.5, 2, (40, 31))).astype(np.uint8)
    equalised = np.rint(255 * stats.rankdata(image, "max") / image.size)
    shares = np.unique_counts(equalised).counts / image.size
    assert histogram_statistics(image) == pytest.approx(
        {
            "energy": (shares**2).sum(),
            "entropy": stats.entropy(shares, base=2),
            "mean": equalised.mean(),
            "variance": equalised.var(),
            "skewness": stats.skew(equalised),
            "kurtosis": stats.kurtosis(equalised, fisher=False),
        }
    )


def test_a_flat_image_has_no_skewness_and_no_pore_frequency():
    flat = np.full((80, 80), 9, np.uint8)
    assert np.isnan(histogram_statistics(flat)["skewness"])
    assert np.isnan(frequency_of(flat))


@pytest.mark.parametrize(("k", "counted"), [(10, False), (11, True), (33, True), (34, False)])
def test_the_band_runs_from_11_to_33_counted_from_1(k, counted):
    wave = np.cos(2 * np.pi * (k - 1) * np.arange(256) / 256)
    assert band_energy(np.array([wave, -3 * wave])) == pytest.approx(counted * 256**2, abs=1e-6)


def test_pore_frequency_is_the_energy_of_a_ripple_along_the_ridges():
    assert frequency_of(level_ridges(10)) == pytest.approx(256 * 240 * 10**2 / 4, rel=0.15)
    assert frequency_of(level_ridges(10, wavelength=4)) < frequency_of(level_ridges(10)) / 50


def test_each_ridge_is_followed_as_one_path_along_its_middle():
    image = level_ridges()
    points, ends = ridge_paths(map_ridges(image), 20)
    assert len(ends) == 10
    assert np.diff(ends, prepend=0).min() > 235
    assert image[tuple(points.T)].max() < 100


@given(st.integers(0, 999), st.sampled_from([63, 64, 65, 128, 150]))
def test_thinning_leaves_thin_lines_and_breaks_none(seed, columns):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(50, columns - 2)), 1.5)
    mask = np.pad(noise > 0.05, 1).astype(np.uint8)
    lines = thinned(mask)
    assert (lines <= mask).all()
    assert not ndimage.binary_erosion(lines, np.ones((2, 3))).any()
    assert ndimage.label(lines, np.ones((3, 3)))[1] == ndimage.label(mask, np.ones((3, 3)))[1]


def test_the_nine_features_agree_with_the_functions_for_each(live_print):
    features = print_features(*live_print)
    assert tuple(features) == PAPER_FEATURES
    assert len(PAPER_FEATURES) == 9
    assert features.nfiq == nfiq(*live_print)
    assert features.pore_count == len(find_pores(*live_print)) > 100
    assert features.pore_frequency > 0
    assert features.entropy.attrs["units"] == "bit"


def test_a_print_in_colour_has_the_same_features(live_print):
    image, ppi = live_print
    assert measure_print(np.dstack([image] * 3), ppi) == measure_print(image, ppi)


def test_blank_and_tiny_images_get_a_reason():
    with pytest.raises(ScanError, match="blank"):
        print_features(np.full((300, 300), 255), 500)
    with pytest.raises(ScanError, match="too small"):
        print_features(level_ridges()[:20], 500)


def test_workers_measure_prints_without_importing_xarray():
    check = "import sys, fsdist.prints.measures; sys.exit('xarray' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
