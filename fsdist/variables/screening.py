"""The results of screening an OCT volume."""

from fsdist.variables.variable import Variable

_VERDICT = [
    Variable("quality", "Quality", "From 0 to 100; a scan is accepted from 50"),
    Variable("accepted", "Accepted", "The scan was judged and is fit for use", kind="boolean"),
    Variable(
        "defect",
        "Defect",
        "The first that applies of too_small, no_finger, lifted, shaken, pressed, tremor and none",
        kind="text",
    ),
]

_PAPER = [
    Variable("qs1", "qs1", "The paper's score for severe defects, from 0 (worst) to 100"),
    Variable("qs2", "qs2", "The paper's score for slight shaking, from 0 (worst) to 100"),
    Variable("d_outer", "d_outer", "The outer layer's mean distance from its surface", "voxel"),
]

_EVIDENCE = [
    Variable("field_mm", "Field", "The shorter side of the scanned field", "mm"),
    Variable("skin_share", "Skin cover", "The share of the field that skin covers"),
    Variable(
        "skin_loss",
        "Sudden loss",
        "The greatest share of the skin's width that ends or begins within 0.15 mm along y",
    ),
    Variable("lift_row", "Lift row", "The B-scan at which the finger left, if it did", "voxel"),
    Variable("clearance_um", "Clearance", "How far the nearest skin is from the dead zone", "µm"),
    Variable("motion_um", "Motion", "The root mean square of the motion g(y) along z", "µm"),
    Variable("tremor_um", "Tremor", "The part of the motion with periods under 0.8 mm", "µm"),
    Variable("slip_um", "Slip", "The largest sideways jerk on a cover glass", "µm"),
    Variable(
        "slide_um",
        "Slide",
        "The largest sideways slide on a cover glass within 0.24 mm along y",
        "µm",
    ),
    Variable(
        "inner_contrast",
        "Inner contrast",
        "The median Michelson contrast of the dermis against the epidermis",
    ),
    Variable("thickness_um", "Thickness", "The median distance between the layers", "µm"),
]

_COLUMNS, _TILES = ("y", "x"), ("tile_y", "tile_x")
_CANDIDATES = "Candidate points, NaN where there is no skin"

_MAPS = [
    Variable(name, label, description, units, "map", dims)
    for name, label, description, units, dims in (
        ("outer_depth", "Outer layer", _CANDIDATES, "voxel", _COLUMNS),
        ("inner_depth", "Inner layer", _CANDIDATES, "voxel", _COLUMNS),
        ("outer_surface", "Outer surface", "The smooth fit to the outer layer", "voxel", _COLUMNS),
        ("inner_surface", "Inner surface", "The smooth fit to the inner layer", "voxel", _COLUMNS),
        (
            "motion",
            "Motion g(y)",
            "Each band's move along z, ridges along x included",
            "µm",
            ("y",),
        ),
        ("tile_skin_share", "Skin by tile", "The share of each tile that skin covers", "1", _TILES),
        ("tile_qs1", "qs1 by tile", "qs1 of each 4x4 mm tile that skin covers", "1", _TILES),
        ("tile_qs2", "qs2 by tile", "qs2 of each 4x4 mm tile that skin covers", "1", _TILES),
        ("tile_d_outer", "d_outer by tile", "d_outer of each tile with skin", "voxel", _TILES),
    )
]

VARIABLES = [*_VERDICT, *_PAPER, *_EVIDENCE, *_MAPS]
