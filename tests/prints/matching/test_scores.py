import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fsdist
from fsdist.prints.images import resample
from fsdist.prints.matching import copies
from fsdist.prints.matching.galleries import gallery_of
from fsdist.prints.matching.images import template_of
from fsdist.prints.matching.scores import paired_places, score_pairs
from testbed.fvc import equal_error_rate, fvc_prints
from testbed.planted_prints import cropped_jpeg, simulated_prints


@pytest.fixture(scope="module")
def images():
    """Two touches of one finger, then two of another."""
    return [each.image for each in simulated_prints(2, 2)]


def one_minutia(degrees=0.0, period=9.0, row=100.0, column=100.0):
    """Straight dark ridges, with one more that starts at a point and runs at `degrees`."""
    y, x = np.indices((200, 200))
    place = (x - column + 1j * (y - row)) * np.exp(1j * np.radians(degrees))
    return 0.5 - 0.5 * np.cos(2 * np.pi * place.imag / period + np.angle(place))


@given(st.floats(0, 360), st.floats(6, 13), st.floats(60, 140), st.floats(60, 140))
def test_a_minutia_is_found_where_it_is_and_points_along_its_ridge(degrees, period, row, column):
    (found,) = fsdist.minutiae(one_minutia(degrees, period, row, column), 500).itertuples()
    assert np.hypot(found.row - row, found.column - column) < 2.5
    assert abs((found.angle - degrees + 180) % 360 - 180) < 10
    assert found.kind == "ending"


def test_in_a_negative_an_ending_is_a_bifurcation_in_the_same_place():
    plain, negative = fsdist.minutiae(one_minutia()), fsdist.minutiae(1 - one_minutia())
    assert negative["kind"].tolist() == ["bifurcation"]
    np.testing.assert_allclose(negative[["row", "column"]], plain[["row", "column"]], atol=0.1)


def test_places_are_in_the_images_own_pixels():
    image = (255 * one_minutia(row=80, column=120)).astype(np.uint8)
    found = fsdist.minutiae(resample(image, 500, 1000), 1000)
    np.testing.assert_allclose(found[["row", "column"]], [[160.5, 240.5]], atol=4)


@pytest.mark.parametrize(
    "changed",
    [
        lambda image: image,
        lambda image: 255 - image,
        np.rot90,
        lambda image: image[::-1, ::-1],
        lambda image: image // 8 + 190,
        lambda image: np.pad(image // 4 + 150, 20),
        lambda image: np.pad(image, 200, mode="edge"),
        lambda image: resample(image, 500, 540),
    ],
    ids=["plain", "negative", "turned", "upside down", "faint", "framed", "padded", "enlarged"],
)
def test_only_the_same_finger_scores_high(images, changed):
    probe = changed(images[0])
    assert fsdist.compare(probe, images[1]) > 20 > 12 > fsdist.compare(probe, images[2])


def test_a_score_depends_on_neither_the_order_nor_the_company(images):
    templates = [template_of(image, 500) for image in (*images, np.pad(images[0], 90, "edge"))]
    gallery = gallery_of(templates)
    scores = score_pairs(gallery, gallery, np.argwhere(np.ones((5, 5)))).reshape(5, 5) / 10
    np.testing.assert_array_equal(scores, scores.T)
    assert [fsdist.compare(images[0], other) for other in images] == scores[0, :4].tolist()


def test_each_print_may_have_its_own_resolution(images):
    assert fsdist.compare(images[0], resample(images[1], 500, 1000), 500, other_ppi=1000) > 20


@given(st.integers(1, 120), st.integers(1, 120), st.sampled_from([0, 1, 255]))
def test_what_shows_no_finger_matches_nothing(images, rows, columns, noise):
    image = np.random.default_rng(rows).integers(0, noise + 1, (rows, columns), np.uint8)
    assert fsdist.compare(image, images[0]) < 5
    assert list(fsdist.minutiae(image)) == ["row", "column", "angle", "kind", "reliability"]


@pytest.mark.parametrize(
    ("shape", "ppi", "message"), [((2100, 90), 500, "limit is 4"), ((90, 90), 72, "resolution")]
)
def test_an_impossible_print_is_refused(shape, ppi, message):
    with pytest.raises(fsdist.ScanError, match=message):
        fsdist.minutiae(np.zeros(shape, np.uint8), ppi)


def difference(image, other):
    gallery = gallery_of([template_of(image, 500), template_of(other, 500)])
    places = paired_places(gallery, 0, gallery, 1)
    assert copies.lies_rigidly(*places)
    return copies.difference(copies.softened(image), copies.softened(other), *places)


def test_a_copy_differs_less_than_another_touch_even_if_it_was_turned_and_toned(images):
    turned = Image.fromarray(images[0]).rotate(17, Image.Resampling.BICUBIC, fillcolor=235)
    toned = (255 * (np.array(turned) / 255) ** 0.7).astype(np.uint8)
    for copy in (cropped_jpeg(images[0], np.random.default_rng(0)), toned):
        assert difference(images[0], copy) < copies.MOST_DIFFERENCE
    assert difference(images[0], images[1]) > copies.MOST_DIFFERENCE


def test_the_poorest_real_sensor_has_few_errors(real_data):
    prints = fvc_prints(real_data, "DB3")
    gallery = gallery_of([template_of(each.image, each.ppi) for each in prints])
    pairs = np.stack(np.triu_indices(len(prints), 1), axis=1)
    mated = np.array([prints[i].finger == prints[j].finger for i, j in pairs])
    assert equal_error_rate(score_pairs(gallery, gallery, pairs), mated) < 0.01


def test_real_inner_and_outer_prints_match_across_captures(real_data):
    folder = real_data / "oct/more-prints"
    inner, outer = (Image.open(folder / name) for name in ("2_gray1_IF.png", "3_depth1_EF.png"))
    assert fsdist.compare(inner, outer) > 25
