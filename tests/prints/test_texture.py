import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, map_coordinates

from fsdist.errors import ScanError
from fsdist.prints.texture.cells import CELL, survey
from fsdist.prints.texture.descriptor import LENGTH, describe_texture
from fsdist.prints.texture.sampling import sample, strips_of
from fsdist.prints.texture.scattering import describe_scattering
from fsdist.prints.texture.variants import VARIANT_COUNT, parts, pressed
from fsdist.prints.texture.vectors import texture_of, texture_of_variants


def ridges(angle=0.5, side=120, seed=0, grain=1.0):
    y, x = np.indices((side, side))
    noise = gaussian_filter(np.random.default_rng(seed).normal(0, 30, (side, side)), grain)
    waves = 60 * np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / 9)
    return (128 + waves + noise).clip(0, 255).astype(np.uint8)


def vector(image):
    return texture_of(image, 500)["vector"][:LENGTH].astype(float)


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
    found = sample(strips_of(image), np.array([[40, 60]]), np.float32([angle]), np.array([[v, u]]))
    y, x = np.indices((CELL, CELL)).reshape(2, -1)
    sine, cosine = np.sin(angle), np.cos(angle)
    places = [40 + y + u * sine + v * cosine, 60 + x + u * cosine - v * sine]
    assert np.allclose(found[0], map_coordinates(image, places, order=1), atol=0.01)


def test_a_print_upside_down_has_much_the_same_patterns():
    assert distance(ridges(), ridges()[::-1, ::-1]) < 0.5 * distance(ridges(), ridges(seed=1))


@pytest.mark.parametrize("describe", [describe_texture, describe_scattering])
def test_overlapping_regions_in_one_pass_equal_each_alone(describe):
    image = ridges(side=80)
    cells = survey(image, 500)
    regions = list(parts(cells))
    alone = [describe(image, 500, cells, [region])[0] for region in regions]
    np.testing.assert_allclose(describe(image, 500, cells, regions), alone, atol=1e-3)


def test_scattering_sees_breaks_in_the_ridges_whichever_way_they_run():
    def scattering(image):
        return texture_of(image, 500)["vector"][LENGTH:].astype(float)

    whole, turned, broken = ridges(), ridges(angle=1.1), ridges()
    broken[::12] = broken[1::12] = 188
    moved = [np.linalg.norm(scattering(whole) - scattering(other)) for other in (turned, broken)]
    assert moved[1] > 3 * moved[0]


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
    variants = texture_of_variants(ridges(), 500)["vector"]
    assert len(np.unique(variants, axis=0)) == VARIANT_COUNT


def test_parts_are_halves_and_quarters_of_the_finger():
    cells = survey(ridges(), 500)
    upper, lower, darkest, palest, middle, rim = parts(cells)
    assert np.array_equal(upper ^ lower, cells.touched)
    assert cells.brightness[darkest].max() <= cells.brightness[palest].min()
    assert (middle[15, 15], rim[15, 15]) == (True, False)
    assert rim.sum() == cells.touched.sum() // 4


def test_pressure_darkens_a_print():
    assert (
        pressed(ridges(), 500, True).mean() < ridges().mean() < pressed(ridges(), 500, False).mean()
    )
