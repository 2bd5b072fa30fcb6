import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fsdist.oct.layers.network import fit_network
from fsdist.oct.layers.surfaces import fit_surface
from fsdist.oct.quality import paper
from fsdist.oct.quality.evidence import paper_scores
from fsdist.oct.tiles import tile_slices
from fsdist.profile.scanner import BUILT_IN
from testbed import plain_oct

seeds = st.integers(0, 10_000)


def finger(seed, shape=(66, 66)):
    """Return a smooth shape, and its ridged candidates with a tenth of them astray."""
    rng = np.random.default_rng(seed)
    y, x = np.meshgrid(*(np.linspace(-1, 1, size) for size in shape), indexing="ij")
    smooth = 150 + np.tensordot(rng.uniform(-25, 25, 5), [x, y, x * x, x * y, y * y], 1)
    points = smooth + 4 * np.sin(20 * x + 14 * y)
    stray = rng.random(shape) < 0.1
    return smooth, np.where(stray, rng.uniform(0, 512, shape), points).astype(np.float32)


@given(seeds, st.integers(2, 70))
def test_the_scores_match_the_plain_equations(seed, rows):
    rng = np.random.default_rng(seed)
    relief = np.float32(rng.normal(0, 6, (rows, 40)) + rng.normal(0, 2, (rows, 1)))
    relief[rng.random(relief.shape) < 0.03] = np.nan
    assert paper.severe_defect_score(relief) == pytest.approx(plain_oct.qs1(relief), abs=1e-3)
    assert paper.slight_shaking_score(relief) == pytest.approx(plain_oct.qs2(relief), abs=1e-3)


def test_a_flat_relief_scores_100():
    flat = np.zeros((66, 66), np.float32)
    assert paper.severe_defect_score(flat) == paper.slight_shaking_score(flat) == 100


@pytest.mark.parametrize("seed", range(5))
def test_the_fit_is_as_close_to_the_points_as_the_plain_fit(seed):
    _, points = finger(seed)
    fast, plain = fit_network(points, 512.0), plain_oct.fit_surface(points)
    assert np.abs(points - fast).mean() <= np.abs(points - plain).mean()


@given(seeds)
def test_the_surface_ignores_ridges_and_outliers(seed):
    smooth, points = finger(seed)
    assert np.abs(fit_network(points, 512.0) - smooth).mean() < 0.7


def test_a_few_points_give_no_surface():
    points = np.full((66, 66), np.nan, np.float32)
    points[3, :5] = 100
    assert np.isnan(fit_network(points, 512.0)).all()


@given(st.integers(0, 3000), st.floats(2, 50))
def test_tiles_cover_the_field_once_and_none_is_over_5_mm(count, voxel_um):
    tiles = tile_slices(count, voxel_um)
    assert [index for tile in tiles for index in range(count)[tile]] == list(range(count))
    assert max(tile.stop - tile.start - 1 for tile in tiles) * 3 * voxel_um <= 5000


def test_a_scan_scores_as_its_worst_row_of_covered_tiles():
    scanner = BUILT_IN["oct-finger"]
    points = (200 + 4 * np.sin(np.arange(198.0)) * np.ones((132, 1))).astype(np.float32)
    points[:30, :66] = np.nan
    points[90:100] += 60
    scores = paper_scores(points, fit_surface(points, scanner), scanner)
    assert np.isnan(scores["tile_qs1"][0, 0])
    assert (scores["tile_qs1"][0, 1:] > 99).all()
    assert scores["qs1"] == pytest.approx(np.median(scores["tile_qs1"][1]))
    assert scores["qs1"] < 80
