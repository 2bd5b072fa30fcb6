"""Every stage against the results of NIST's own program on real prints."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from fsdist.prints.images import as_grey
from fsdist.prints.nfiq import nfiq
from fsdist.prints.nfiq.network import class_scores, network_inputs
from fsdist.prints.nfiq.stages import analyse


@pytest.fixture(scope="module")
def references(real_data):
    """For each print: its row of NIST's results, its image, NIST's stages and ours."""
    folder = real_data / "nfiq"
    with (folder / "reference.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert rows
    images = [as_grey(Image.open(folder / row["file"])) for row in rows]
    stages = [dict(np.load((folder / "stages" / row["file"]).with_suffix(".npz"))) for row in rows]
    return list(zip(rows, images, stages, map(analyse, images), strict=True))


@pytest.mark.parametrize("name", ["low_contrast", "low_flow", "direction", "quality"])
def test_block_maps_equal_nists(references, name):
    for row, _, nist, ours in references:
        assert_array_equal(getattr(ours.maps, name), nist[f"{name}_map"], row["file"])


def test_high_curvature_equals_nists_wherever_it_is_used(references):
    for row, _, nist, ours in references:
        expected = nist["high_curve_map"] & (nist["direction_map"] >= 0)
        assert_array_equal(ours.maps.high_curvature, expected, row["file"])


def test_binary_image_equals_nists(references):
    for row, _, nist, ours in references:
        assert_array_equal(ours.binary, nist["binary_final"] == 0, row["file"])


def test_minutiae_and_their_reliability_equal_nists(references):
    for row, _, nist, ours in references:
        columns = [ours.minutiae[field] for field in ("x", "y", "direction", "kind")]
        table = np.column_stack([*columns, ours.reliability])
        assert_allclose(table, nist["minutiae"], rtol=0, atol=1e-6, err_msg=row["file"])


def test_network_is_as_confident_as_nists(references):
    for row, _, _, ours in references:
        if row["status"] == "ok":
            scores = class_scores(network_inputs(ours.maps.quality, ours.reliability))
            assert scores.max() == pytest.approx(float(row["confidence"]), abs=1e-4), row["file"]


def test_class_equals_nists(references):
    ours = {row["file"]: nfiq(image) for row, image, _, _ in references}
    assert ours == {row["file"]: int(row["nfiq"]) for row, *_ in references}
