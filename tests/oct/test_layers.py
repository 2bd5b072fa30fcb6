from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import median_filter

import fsdist
from fsdist.errors import ScanError
from fsdist.oct.layers import cells, scoring, scratch
from fsdist.oct.layers.ascans import sum_columns
from fsdist.oct.layers.candidates import find_candidates
from fsdist.oct.layers.intensity import GreyScale, grey_scale, grey_scales, to_grey
from fsdist.oct.layers.least_squares import fit_terms
from fsdist.oct.layers.neighbours import median_3x3
from fsdist.oct.layers.paths import STEP_COST, best_paths
from fsdist.oct.layers.surfaces import skin_depths
from fsdist.profile.scanner import BUILT_IN, Scanner, VoxelSize
from fsdist.simulate.oct.rendering import render
from fsdist.simulate.oct.scanners import Line, Quirks, draw_quirks, through_scanner, view_of
from fsdist.simulate.oct.scene import build_scene
from testbed import plain_oct
from testbed.artefacts import UNSEEN
from testbed.phantoms import phantom
from testbed.real_volumes import (
    IN_AIR,
    against_labels,
    in_air_volume,
    read_bscans,
    real_bscans,
    real_volume,
)

PAPER, ZJUT = BUILT_IN["oct-finger"], BUILT_IN["zjut-eifd"]
GLASS = PAPER.model_copy(update={"cover_glass": True})
STRIP = (12, 200, 512)
seeds = st.integers(0, 10_000)
both_ways = pytest.mark.parametrize("scanner", [PAPER, GLASS], ids=["in air", "under glass"])


def layers(volume, scanner):
    return skin_depths(find_candidates(volume, scanner), scanner)


def errors(found, truth):
    return np.abs(found - truth[1::3, 1::3][: len(found), : found.shape[1]])


def assert_right(volume, scanner, truth):
    outer, inner = layers(volume, scanner)
    assert np.mean(errors(outer, truth.outer_depth) <= 3) >= 0.97
    assert np.mean(errors(inner, truth.inner_depth) <= 10) >= 0.9


@cache
def clean(scanner):
    scene = build_scene(5, "none", scanner, STRIP, standoff=0.8, thickness_um=350)
    return render(scene), scene


@given(seeds, st.integers(32, 200))
def test_sums_match_numpy(seed, depth):
    band = np.random.default_rng(seed).integers(0, 256, (3, 13, depth), np.uint8)
    sums = sum_columns(band, grey_scales(band.reshape(1, -1), None), 20)
    assert np.array_equal(sums, np.rint(9 * plain_oct.column_means(band)))


@pytest.mark.parametrize("name", ["outer_in_air", "outer_on_glass", "inner"])
def test_the_networks_match_numpy(name):
    network, margin = scoring.network(name), scoring.MARGIN
    margins = ((0, 0), (0, 0), (margin, margin), (0, 0))
    views = np.pad(np.random.default_rng(0).uniform(0.5, 3, (2, 4, 30, 19)).astype("f4"), margins)
    units, z = views, np.arange(30)
    for stage, (inputs, count) in enumerate(zip(network.sizes, network.sizes[1:], strict=False)):
        read = [units[:, row, margin + z + down] for row, down in network.reads[stage, :inputs]]
        sums = np.tensordot(network.weights[stage, :count, :inputs], np.maximum(read, 0), 1)
        sums += network.biases[stage, :count, None, None, None]
        for unit in np.flatnonzero(network.fading[stage]):
            lost = network.fading[stage, unit] * (z[:, None] - z)[..., None]
            sums[unit] = np.where(lost >= 0, sums[unit][:, None] - lost, -np.inf).max(axis=2)
        units = np.pad(sums.swapaxes(0, 1), margins)
    np.testing.assert_allclose(scoring.score_cells(views, network, 1)[0], sums[0], atol=2e-3)


@given(seeds, st.integers(1, 4), st.integers(1, 7))
def test_no_path_is_better_than_the_best(seed, count, depth):
    odds = np.random.default_rng(seed).uniform(0, 7, (count, depth, 2)).astype("f4")
    every = np.indices((depth,) * count).reshape(count, -1)
    merits = odds[np.arange(count)[:, None], every, 1].sum(axis=0)
    best = every[:, np.argmax(merits - STEP_COST * np.abs(np.diff(every, axis=0)).sum(axis=0))]
    assert np.all(np.abs(best_paths(odds)[0][:, 1] - best) < 1)


@given(seeds, st.integers(1, 9), st.integers(1, 40))
def test_the_median_filter_matches_scipy(seed, rows, columns):
    values = np.random.default_rng(seed).random((rows, columns), np.float32)
    assert np.array_equal(median_3x3(values), median_filter(values, 3))


@pytest.mark.parametrize("thickness_um", [100, 300, 700, 1200])
@pytest.mark.parametrize("scanner", [PAPER, ZJUT], ids=["in air", "under glass"])
def test_both_layers_are_found_in_thin_and_thick_skin(scanner, thickness_um):
    volume, truth = fsdist.simulate_volume(5, "none", scanner, STRIP, thickness_um=thickness_um)
    outer, inner = layers(volume, scanner)
    assert errors(outer, truth.outer_depth).mean() < 0.6
    assert errors(inner, truth.inner_depth).mean() < 3


@pytest.mark.parametrize("sizes_um", [(4, 2.5), (40, 14)], ids=["fine", "coarse"])
def test_lengths_follow_the_voxel_size(sizes_um):
    x, z = sizes_um
    scanner = Scanner(voxel_um=VoxelSize(y=x, x=x, z=z), cover_glass=False)
    volume, truth = fsdist.simulate_volume(5, "none", scanner, (6, 3000 // x, int(2500 / z)))
    outer, inner = layers(volume, scanner)
    assert errors(outer, truth.outer_depth).mean() * z < 5
    assert errors(inner, truth.inner_depth).mean() * z < 20


QUIRKS = {
    "lines in the air and across the skin": {
        "lines": tuple(Line(um, 7, 0) for um in range(100, 2500, 330))
    },
    "a band in the air": {"lines": (Line(300, 90, 3, speckled=True),)},
    "a level window": {"lines": (Line(350, 7, 25),)},
    "a tilted window": {"lines": (Line(350, 7, 25, tilt_um=60),)},
    "noise that falls with depth": {"noise_db": (-4, -16)},
    "noise that rises with depth": {"noise_db": (-18, -4)},
    "a ghost": {"ghost_db": -22, "ghost_um": -500},
    "a mirror image": {"mirror_db": -22, "mirror_um": 700},
    "zero padding": {"valid_um": (300, 2000), "black_db": -45},
    "saturated A-scans": {"saturated_share": 0.02},
    "a thick surface": {"blur_um": 14},
    "amplitude": {"scale": "amplitude", "dtype": "uint16", "white": 4095, "white_db": 25},
    "amplitude in 8 bits": {"scale": "amplitude", "white_db": 22},
    "power with hot and missing voxels": {
        "scale": "power", "dtype": "float32", "hot_share": 1e-4, "missing": -9999
    },
    "negative decibels padded with NaN": {
        "dtype": "float64", "white": 65, "offset": -90, "missing": np.nan, "valid_um": (0, 2000)
    },
}  # fmt: skip


@both_ways
@pytest.mark.parametrize("name", QUIRKS)
def test_a_scanners_quirk_leaves_the_layers_in_place(name, scanner):
    volume, scene = clean(scanner)
    assert_right(
        through_scanner(volume, Quirks(**QUIRKS[name]), view_of(scene)), scanner, scene.truth
    )


@pytest.mark.parametrize("name", UNSEEN)
def test_an_artefact_left_out_of_training_leaves_the_layers_in_place(name):
    volume, scene = clean(PAPER)
    assert_right(UNSEEN[name](volume, np.random.default_rng(0)), PAPER, scene.truth)


@given(seeds, st.integers(1, 5))
def test_a_random_scanner_gives_the_same_however_the_volume_is_cut(seed, cut):
    volume, scene = clean(PAPER)
    volume, view = volume[:6, :20], view_of(scene)
    quirks = draw_quirks(seed, view, volume.shape[2])
    parts = (
        through_scanner(volume[:cut], quirks, view),
        through_scanner(volume[cut:], quirks, view, cut),
    )
    np.testing.assert_array_equal(np.concatenate(parts), through_scanner(volume, quirks, view))


def test_the_outer_layer_follows_the_skin_where_it_leaves_the_glass():
    volume, truth = fsdist.simulate_volume(2, "none", ZJUT, (12, 900, 400), contact=0.3)
    apart = (truth.outer_depth - truth.glass_depth)[1::3, 1::3] > 10
    assert apart.mean() > 0.1
    assert np.nanmean(errors(layers(volume, ZJUT)[0], truth.outer_depth)[apart]) < 1


def test_skin_that_curves_steeply_away_from_the_glass_is_followed():
    volume, truth = phantom(33, glass=True)
    assert np.nanmean(errors(layers(volume, GLASS)[0], truth)) < 2


def test_under_glass_an_epidermis_may_be_as_dark_as_air():
    dark = {"black_db": 8, "epidermis_db": 2, "dermis_db": 22, "surface_db": 32, "glass_db": 30}
    volume, truth = fsdist.simulate_volume(5, "none", GLASS, STRIP, thickness_um=400, **dark)
    assert_right(volume, GLASS, truth)


@both_ways
def test_there_are_no_layers_without_a_finger(scanner):
    found = fsdist.assess(fsdist.simulate_volume(0, "no_finger", scanner, STRIP)[0], scanner)
    assert found.outer_depth.isnull().all()
    assert found.inner_depth.isnull().all()
    assert np.isnan(found.qs1)


@both_ways
def test_a_solid_block_has_no_inner_layer(scanner):
    volume, truth = fsdist.simulate_volume(
        5, "none", scanner, STRIP, fake="solid", material="latex"
    )
    outer, inner = layers(volume, scanner)
    assert np.mean(errors(outer, truth.outer_depth) <= 3) > 0.9
    assert np.isnan(inner).all()


@given(seeds, st.tuples(st.integers(0, 7), st.integers(0, 40), st.integers(0, 90)), st.booleans())
def test_whatever_the_voxels_the_inner_layer_is_never_above_the_outer(seed, shape, on_glass):
    rng, scanner = np.random.default_rng(seed), GLASS if on_glass else PAPER
    volume = np.uint8(rng.random(shape) * rng.integers(0, 256, shape[2]) * (seed % 5 > 0))
    found = find_candidates(volume, scanner)
    outer, inner = skin_depths(found._replace(outer_odds=np.abs(found.outer_odds)), scanner)
    assert np.isfinite(outer).all()
    assert not np.any(inner <= outer)


@both_ways
@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_candidates_do_not_depend_on_the_slabs(scanner, dtype):
    volume = fsdist.simulate_volume(1, "none", scanner, (215, 60, 300))[0].astype(dtype)
    parts = [find_candidates(slab, scanner) for slab in np.split(volume, [3, 3, 9, 60])]
    for whole, *pieces in zip(find_candidates(volume, scanner), *parts, strict=True):
        np.testing.assert_array_equal(whole, np.concatenate(pieces))


@both_ways
def test_a_search_owes_nothing_to_earlier_ones_or_to_other_threads(scanner):
    volume = np.tile(clean(scanner)[0], (9, 1, 1))  # more bands than a vector holds
    first = find_candidates(volume, scanner)
    assert np.array_equal(first.inner[:4], first.inner[-4:])
    for block in scratch._kept.blocks.values():
        block.fill(255)  # NaN, as floats
    np.testing.assert_equal(find_candidates(volume, scanner), first)
    with ThreadPoolExecutor(2) as pool:
        found = list(pool.map(find_candidates, [volume, volume[::-1]] * 4, [scanner] * 8))
    np.testing.assert_equal(found[::2], [first] * 4)


@given(seeds, st.integers(1, 17))
def test_a_weighted_fit_matches_numpy(seed, count):
    rng = np.random.default_rng(seed)
    terms, weights, targets = rng.normal(size=(count, 50)), rng.random(50), rng.normal(size=50)
    work, weighted = np.empty((count + 1, count)), terms * weights
    fit_terms(terms, weights, targets, 0.1, work)
    expected = np.linalg.solve(weighted @ terms.T + 0.1 * np.eye(count), weighted @ targets)
    np.testing.assert_allclose(work[-1], expected, atol=1e-9)


def test_real_layers_under_glass_lie_on_their_labels(real_data):
    inside, error = against_labels(*layers(real_bscans(real_data), ZJUT), real_data)
    assert inside >= 0.99
    assert error <= 2.75


@pytest.mark.parametrize("name", IN_AIR)
def test_real_layers_in_air_lie_on_their_labels(real_data, name):
    volume, scanner, outer_label, inner_label = in_air_volume(real_data, name)
    outer, inner = layers(volume, scanner)
    # The thumb's surface is a band of 40 voxels, with no one brightest line in it.
    assert np.mean(np.abs(outer - outer_label) <= 10) >= (0.85 if "thumb" in name else 0.95)
    assert np.mean(np.abs(outer - outer_label) <= 25) >= 0.98
    assert np.mean(np.abs(inner - inner_label) <= 16) >= 0.8


def test_bare_glass_beside_a_real_fingertip_is_not_skin(real_data):
    tip = read_bscans(real_data / "oct/single-bscans")[0]
    outer = layers(np.stack([tip] * 3), ZJUT)[0][0]
    assert np.isnan(outer[:70]).all()
    assert np.mean(outer[200:400] > 212) >= 0.98  # the glass is at 200 to 210


@pytest.mark.parametrize("dtype", ["u1", ">u2", "i2", "i4", "f2", "f4", "f8"])
def test_a_given_range_is_spread_evenly(dtype):
    values = np.random.default_rng(0).uniform(0, 200, (4, 5, 40)).astype(dtype)
    expected = np.clip((values.astype(float) - 20) * 255 / 160, 0, 255)
    assert np.abs(to_grey(values, grey_scale(values, (20, 180))) - expected).max() <= 0.501


def test_above_its_knee_the_grey_scale_is_logarithmic():
    values = 2.0 ** np.arange(9) - 1
    assert to_grey(values, GreyScale(0, 1, 255)).tolist() == pytest.approx(
        np.linspace(0, 255, 9), abs=0.5
    )


def test_eight_bits_are_not_copied():
    slab = np.zeros((3, 3, 40), np.uint8)
    assert to_grey(slab, grey_scale(slab)) is slab


@pytest.mark.parametrize("stray", [np.nan, np.inf, -np.inf, -9999, 1e30])
def test_stray_voxels_hardly_move_the_grey_scale(stray):
    values = np.random.default_rng(0).uniform(100, 200, 5000)
    spoilt = np.where(np.arange(5000) % 5, values, stray)
    assert grey_scale(spoilt) == pytest.approx(grey_scale(values), abs=2)
    assert to_grey(spoilt, grey_scale(spoilt))[0] == (255 if stray > 0 else 0)


def test_the_cells_have_one_size_on_any_scanner():
    grid = cells.grid_for(600, 500, ZJUT.voxel_um)
    assert np.diff(grid.tops).mean() * 9.3 == pytest.approx(cells.CELL_Z_UM, abs=0.1)
    assert np.diff(grid.columns[:, 1]).mean() * 30 == pytest.approx(cells.PITCH_UM, abs=10)


def test_complex_voxels_are_refused():
    with pytest.raises(ScanError, match="integers or floats"):
        fsdist.assess(np.zeros((3, 3, 40), complex), PAPER)


@pytest.mark.parametrize("seed", [0, 1])
def test_real_skin_cut_off_with_its_glass_is_put_at_the_top(real_data, seed):
    outer, _ = layers(real_volume(real_data, seed, "pressed", rows=9, columns=300), ZJUT)
    assert np.nanmedian(outer) < 3
