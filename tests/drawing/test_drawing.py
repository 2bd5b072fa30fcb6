import io
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor

from fsdist.drawing.scans import OUTER, map_panel, motion_panel, print_panel, section_panel
from fsdist.drawing.sheets import sheet_png
from fsdist.drawing.web import for_page


def test_the_page_and_the_sheet_put_a_layer_at_the_same_depth_with_the_same_gap():
    depths = np.full(20, 24.5)
    depths[10:] = np.nan
    panel = section_panel(np.zeros((60, 100), np.uint8), {"outer_depth": depths}, "B-scan")

    lines = ElementTree.fromstring(unquote(for_page([panel])[0]["lines"].partition(",")[2]))
    size = np.array(lines.get("viewBox").split()[2:], float)
    points = np.array(re.findall(r"(\d+) (\d+)", lines[0].get("d")), float) / size
    np.testing.assert_allclose(
        [points.min(0), points.max(0)], [(0.025, 0.25), (0.475, 0.25)], atol=2e-3
    )

    sheet = np.asarray(Image.open(io.BytesIO(sheet_png("", [], [[panel]]))), int)
    frame = np.argwhere(sheet.max(axis=2) == 0)[:, ::-1]
    drawn = np.argwhere(np.abs(sheet - ImageColor.getrgb(OUTER)).max(axis=2) < 70)[:, ::-1]
    shares = (drawn - frame.min(0)) / np.ptp(frame, axis=0)
    shares = shares[shares[:, 1] < 1]  # not the legend
    np.testing.assert_allclose(
        [shares.min(0), shares.max(0)], [points.min(0), points.max(0)], atol=5e-3
    )


def test_a_clarity_map_turns_from_red_to_green_at_its_limit_and_is_white_off_the_skin():
    [[poor, good, none]] = map_panel(np.array([[0.29, 0.3, np.nan]]), "", 1, good_from=0.3).image
    assert poor[0] > poor[1]
    assert good[1] > good[0]
    assert none.tolist() == [255] * 3


@pytest.mark.parametrize(
    "panel",
    [
        section_panel(
            np.zeros((1, 1), np.uint8), {"outer_surface": np.zeros(1)}, "", voxel_um=(9, 9)
        ),
        print_panel(np.zeros((3000, 2), np.uint8), "tall", pores=np.array([[1, 1]])),
        print_panel(np.zeros((2, 3000), np.uint8), "wide"),
        map_panel(np.array([[np.nan, np.inf]]), "nothing", 1),
        map_panel(np.ones((1, 1)), "<flat> & 'plain'", 1),
        motion_panel(np.array([1e4]), 1, 2),
    ],
    ids=lambda panel: panel.title,
)
def test_any_shape_of_picture_can_be_encoded(panel):
    assert Image.open(io.BytesIO(sheet_png("a" * 500, ["", "b " * 900], [[panel]]))).height < 1500
    [encoded] = for_page([panel])
    assert (
        encoded["image"] or ElementTree.fromstring(unquote(encoded["lines"].partition(",")[2])).tag
    )
