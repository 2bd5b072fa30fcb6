import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, map_coordinates

from fsdist.errors import ScanError
from fsdist.prints.texture.cells import CELL, survey
from fsdist.prints.texture.descriptor import LENGTH, describe_texture
from fsdist.prints.texture.patterns import line_patterns, step_patterns
from fsdist.prints.texture.sampling import sample
from fsdist.prints.texture.variants import VARIANT_COUNT, halves, pressed
from fsdist.prints.texture.vectors import print_vector, variant_vectors


def ridges(angle=0.5, side=120, seed=0, grain=1.0):
    y, x = np.indices((side, side))
    noise = gaussian_filter(np.random.default_rng(seed).normal(0, 30, (side, side)), grain)
    waves = 60 * np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / 9)
    return (128 + waves + noise).clip(0, 255).astype(np.uint8)


def vector(image):
    return print_vector(describe_texture, image, 500).astype(float)


def distance(first, second):
    return np.linalg.norm(vector(first) - vector(second))


@given(st.floats(-1.5, 1.5))
def test_the_survey_finds_the_direction_of_the_ridges(angle):
    cells = survey(ridges(angle), 500)
    assert np.abs(np.sin(cells.across[cells.touched] - angle)).mean() < 0.05


def test_the_survey_leaves_out_a_shaded_background():
    image = np.tile(np.linspace(100, 230, 240), (240, 1)).astype(np.uint8)
    image[60:180, 60:180] = ridges()
    touched = survey(image, 500).touched
    assert touched[17:43, 17:43].all()
    assert touched.sum() == touched[15:45, 15:45].sum()


@given(st.floats(-3.2, 3.2), st.floats(-8, 8), st.floats(-8, 8))
def test_sampling_equals_bilinear_interpolation(angle, v, u):
    image = ridges().astype(np.float32)
    found = sample(image, np.array([[40, 60]]), np.float32([angle]), np.array([[v, u]]))
    y, x = np.indices((CELL, CELL)).reshape(2, -1)
    sine, cosine = np.sin(angle), np.cos(angle)
    places = [40 + y + u * sine + v * cosine, 60 + x + u * cosine - v * sine]
    assert np.allclose(found[0], map_coordinates(image, places, order=1), atol=0.01)


def test_a_line_has_one_pattern_from_either_end():
    lines = np.random.default_rng(0).normal(0, 30, (9, 500)).astype(np.float32)
    for count in (
        lambda line: step_patterns(np.diff(line, axis=0), True).histogram(),
        lambda line: step_patterns(np.diff(line, 3, axis=0), True).histogram(),
        lambda line: line_patterns(line, np.zeros(500, np.float32)).histogram(),
    ):
        assert np.array_equal(count(lines), count(lines[::-1]))


def test_grain_moves_the_vector_more_than_contrast_or_another_patch_does():
    grain = distance(ridges(), ridges(grain=0.6))
    assert grain > 3 * distance(ridges(), (ridges() * 0.7 + 60).astype(np.uint8))
    assert grain > 1.5 * distance(ridges(), ridges(seed=1))


@given(st.integers(70, 130), st.integers(70, 130))
def test_prints_of_any_shape_give_histograms_of_one_length(rows, columns):
    found = vector(ridges(side=130)[:rows, :columns])
    assert found.shape == (LENGTH,)
    assert (found**2).sum() == pytest.approx(20, rel=0.01)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((200, 200), 255, np.uint8), "blank"),
        (np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8), "blank"),
        (ridges(side=20), "too small"),
        (np.pad(ridges(side=40), 80, constant_values=128), "too small"),
    ],
)
def test_what_is_no_print_gets_a_reason(image, cause):
    with pytest.raises(ScanError, match=cause):
        vector(image)


def test_every_variant_differs_from_the_others():
    variants = variant_vectors(describe_texture, ridges(), 500)
    assert len(np.unique(variants, axis=0)) == VARIANT_COUNT


def test_halves_split_the_finger():
    cells = survey(ridges(), 500)
    darker, paler, upper, lower = halves(cells)
    assert np.array_equal(darker ^ paler, cells.touched)
    assert np.array_equal(upper ^ lower, cells.touched)
    assert cells.brightness[darker].max() <= cells.brightness[paler].min()


def test_pressure_darkens_a_print():
    assert (
        pressed(ridges(), 500, True).mean() < ridges().mean() < pressed(ridges(), 500, False).mean()
    )
