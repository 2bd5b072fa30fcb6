from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from fsdist import ScanError, extract_prints
from fsdist.measure import joined
from fsdist.oct.extraction.guide import make_guide
from fsdist.oct.extraction.sampling import sample_slab
from fsdist.oct.filters import blur, median_of_three_rows, row_medians
from fsdist.oct.layers.candidates import find_candidates
from fsdist.oct.layers.surfaces import skin_depths
from fsdist.profile.scanner import BUILT_IN, Scanner
from fsdist.simulate.oct.volume import simulate_volume
from fsdist.variables.extraction import FAKE_SIGNS
from testbed.captures import unusable
from testbed.extraction import ALONG_X, correlation, marked_glands
from testbed.real_volumes import real_bscans, real_volume

PAPERS = BUILT_IN["oct-finger"]
seeds = st.integers(0, 10**6)


@cache
def extracted(seed, defect="none", **options):
    volume, truth = simulate_volume(seed, defect, **options)
    return extract_prints(volume, options.get("scanner")), truth


@pytest.mark.parametrize("seed", range(4))
def test_both_prints_of_a_good_scan_show_its_ridges_dark(seed):
    found, truth = extracted(seed)
    assert correlation(found.outer_print, truth.ridges) > 0.9
    assert correlation(found.inner_print, truth.ridges) > 0.9
    assert not found.repaired


def test_prints_cover_the_field_at_500_ppi_with_rows_along_y():
    found, _ = extracted(0, scanner="oct-finger", shape=(127, 254, 512))
    assert found.outer_print.shape == found.inner_print.shape == (50, 100)
    assert found.outer_print.dtype == np.uint8


def test_brightness_shows_the_ridges_that_a_glass_has_flattened():
    options = {"scanner": "zjut-eifd", "shape": (300, 300, 200), "flattening": 0.8, "contact": 1}
    found, truth = extracted(0, **options)
    assert correlation(found.outer_print, truth.ridges) > 0.75


def test_worn_skin_keeps_its_inner_print_and_is_no_sign_of_a_fake():
    found, truth = extracted(0, wear=1)
    assert correlation(found.inner_print, truth.ridges) > 0.85
    assert (found.outer_print == 128).mean() > 0.9
    assert np.isnan(found.print_agreement)


@pytest.mark.parametrize("shaking", ["smooth", "stepped", "jittery"])
@pytest.mark.parametrize("ridges", [{}, ALONG_X], ids=["curved", "along x"])
def test_repair_restores_a_shaken_scan_and_leaves_its_voxels_alone(shaking, ridges):
    volume, truth = simulate_volume(5, "shaken", shaking=shaking, shake=4, **ridges)
    volume.flags.writeable = False
    found = extract_prints(volume)
    assert found.repaired
    unrepaired = correlation(extract_prints(volume, repair=False).outer_print, truth.ridges)
    assert correlation(found.outer_print, truth.ridges) > max(0.85, unrepaired + 0.1)
    assert np.corrcoef(np.diff(found.finger_motion), np.diff(truth.motion_um))[0, 1] > 0.95


def test_ridges_along_x_are_not_taken_for_motion():
    found, truth = extracted(1, **ALONG_X)
    assert not found.repaired
    assert correlation(found.outer_print, truth.ridges) > 0.9


@pytest.mark.parametrize("kind", ["out of focus", "solid block", "one B-scan repeated"])
def test_noise_is_not_drawn_as_ridges(kind):
    found = extract_prints(*unusable(kind, 0))
    assert found.skin_mask.mean() > 0.9
    for image in (found.outer_print, found.inner_print):
        assert (image.values[found.skin_mask] == 128).mean() > 0.9


def test_a_solid_cast_has_an_outer_print_and_no_inner():
    found, truth = extracted(0, fake="solid")
    assert correlation(found.outer_print, truth.ridges) > 0.9
    assert (found.inner_print == 128).mean() > 0.9


def test_sideways_jumps_are_shifted_back():
    volume, _ = simulate_volume(3)
    steady, jumped = extract_prints(volume), volume.copy()
    jumped[120:], jumped[:30] = np.roll(volume[120:], 12, 1), np.roll(volume[:30], -20, 1)
    found, as_it_is = (extract_prints(jumped, repair=repair) for repair in (True, False))
    assert found.repaired
    assert found.sideways_motion.values[[0, 80, 199]] == pytest.approx([-400, 0, 240], abs=35)
    true = -steady.outer_print.values[:, 12:-12].astype("f4")
    assert correlation(found.outer_print[:, 12:-12], true) > 0.9
    assert correlation(as_it_is.outer_print[:, 12:-12], true) < 0.7


def test_a_print_is_white_just_where_there_is_no_skin():
    found, _ = extracted(0, "lifted", lift_at=0.5)
    assert found.skin_mask[:35].all()
    assert not found.skin_mask[45:].any()
    np.testing.assert_array_equal(found.outer_print == 255, ~found.skin_mask)


def test_a_scan_without_a_finger_has_no_numbers():
    found, _ = extracted(0, "no_finger")
    assert not found.skin_mask.any()
    assert all(np.isnan(found[name]) for name in (*FAKE_SIGNS, "gland_count"))


def test_glands_are_found_where_they_are_and_faulty_ascans_are_not_glands():
    found, truth = extracted(2, glands_per_mm2=3, gland_db=10, faulty_share=0.005)
    places = np.stack([found.gland_y, found.gland_x], axis=1)
    near = np.linalg.norm(places[:, None] - truth.glands, axis=2) < 5
    assert near.any(axis=0).mean() > 0.9
    assert near.any(axis=1).mean() > 0.9
    assert float(found.gland_density) == pytest.approx(len(places) / 16)


def test_each_kind_of_fake_shows_its_signs():
    live, _ = extracted(0)
    solid, _ = extracted(0, fake="solid", material="latex")
    film, _ = extracted(0, fake="film", material="silicone", film_gap_db=15)
    assert solid.inner_layer_strength < live.inner_layer_strength / 3
    assert solid.gland_density < live.gland_density / 2
    assert film.extra_layer_strength > 3 * live.extra_layer_strength
    assert film.print_agreement < 0.3 < 0.8 < live.print_agreement


def test_another_grey_scale_gives_the_same_prints():
    volume, _ = simulate_volume(0)
    decibels = extract_prints(np.asfortranarray(volume * np.float32(0.25) - 40))
    same = extracted(0)[0].outer_print.values.ravel(), decibels.outer_print.values.ravel()
    assert np.corrcoef(*same)[0, 1] > 0.99


@given(st.integers(1, 39))
def test_samples_do_not_depend_on_where_the_slabs_are_cut(cut):
    volume, _ = simulate_volume(3, "shaken", shape=(40, 50, 400))
    guide = make_guide(*skin_depths(find_candidates(volume, PAPERS), PAPERS), PAPERS)
    parts = [sample_slab(volume[a:b], a, guide, PAPERS) for a, b in ((0, cut), (cut, 40))]
    whole = sample_slab(volume, 0, guide, PAPERS)
    assert np.isfinite(whole.outer_depth).any()
    for part, expected in zip(joined(parts), whole, strict=True):
        np.testing.assert_array_equal(part, expected)


@pytest.mark.filterwarnings("error")
@given(
    seeds,
    st.tuples(st.integers(1, 40), st.integers(1, 40), st.integers(1, 300)),
    st.tuples(*[st.sampled_from([1, 5, 20, 90])] * 3),
    st.booleans(),
)
def test_any_shape_and_scanner_gives_prints_of_its_field(seed, shape, voxel, glass):
    scanner = Scanner(voxel_um=dict(zip("yxz", voxel, strict=True)), cover_glass=glass)
    found = extract_prints(simulate_volume(seed, "none", scanner, shape)[0], scanner)
    field = np.multiply(shape, voxel)[:2] / 50.8
    assert found.outer_print.shape == tuple(np.maximum(1, field.round()))


@pytest.mark.parametrize("shape", [(5, 5), (0, 9, 9)])
def test_what_is_no_volume_is_refused(shape):
    with pytest.raises(ScanError, match="volume"):
        extract_prints(np.zeros(shape), PAPERS)


@given(seeds, st.floats(0.6, 8))
def test_the_filters_agree_with_scipy(seed, sigma):
    image = np.random.default_rng(seed).random((60, 70), np.float32)
    plain = [ndimage.gaussian_filter(a, sigma, mode="constant") for a in (image, image * 0 + 1)]
    np.testing.assert_allclose(blur(image, sigma), plain[0] / plain[1], atol=0.025)
    cleaned = ndimage.median_filter(image, (3, 1), mode="nearest")
    np.testing.assert_array_equal(median_of_three_rows(image), cleaned)
    image[image < 0.3] = np.nan
    np.testing.assert_allclose(row_medians(image), np.nanmedian(image, axis=1), rtol=1e-6)


def test_most_marked_glands_of_real_bscans_are_found(real_data):
    x = extract_prints(real_bscans(real_data), "zjut-eifd").gland_x.values
    marks = marked_glands(real_data)
    assert np.mean([((x >= mark.start) & (x < mark.stop)).any() for mark in marks]) >= 0.8
    assert len(x) < 1.5 * len(marks)


def test_shaking_is_taken_out_of_real_texture(real_data):
    steady, shaken = (
        extract_prints(real_volume(real_data, 0, defect, rows=200), "zjut-eifd")
        for defect in ("none", "shaken_along_z")
    )
    assert shaken.repaired
    assert not steady.repaired
    prints = steady.outer_print.values.ravel(), shaken.outer_print.values.ravel()
    assert np.corrcoef(*prints)[0, 1] > 0.9
