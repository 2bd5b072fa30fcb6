"""The results of screening an OCT volume."""

from fsdist.variables.defects import DEFECTS
from fsdist.variables.variable import Variable

USABLE_CLARITY = 0.12  # noise and other tissues stay under it, and smudged real prints reach it

_VERDICT = [
    Variable(
        "quality",
        "Quality",
        "How likely a matcher is to know the finger, from 0 to 100; a scan is accepted from 50",
    ),
    Variable("accepted", "Accepted", "The scan holds a usable fingerprint", kind="boolean"),
    Variable("defect", "Defect", f"The first that applies of {', '.join(DEFECTS)}", kind="text"),
]

_RIDGES = [
    Variable("usable_area_mm2", "Usable area", "Skin with two layers and clear ridges", "mm²"),
    Variable("unusable_area_mm2", "Unusable area", "The rest of the field", "mm²"),
    Variable("usable_share", "Usable share", "The usable area as a share of the field"),
    Variable(
        "unbroken_area_mm2",
        "Unbroken area",
        "The usable area that is more than 0.4 mm from any sideways jump",
        "mm²",
    ),
    Variable(
        "clarity",
        "Clarity",
        "How clear the ridges of the better layer are in the usable area, from 0 to 1",
    ),
    Variable("outer_clarity", "Outer clarity", "The clarity of the outer layer's ridges there"),
    Variable("inner_clarity", "Inner clarity", "The clarity of the inner layer's ridges there"),
    Variable("ridge_period_um", "Ridge period", "The median distance between clear ridges", "µm"),
]

_SETUP = [
    Variable("blank_bscans", "Blank B-scans", "The number of B-scans that are blank or dead"),
    Variable("blank_share", "Blank share", "The same as a share of all B-scans"),
    Variable(
        "stalled_share",
        "Stalled share",
        "The share of B-scans whose speckle does not change along y, or along x",
    ),
    Variable(
        "continuity",
        "Continuity",
        "How well the skin's pattern runs on from one B-scan to the next, from 0 to 1",
    ),
    Variable(
        "depth_order",
        "Depth order",
        "How much brighter it is under the skin than above, from -1 to 1; low if upside down",
    ),
    Variable(
        "depth_structure",
        "Depth structure",
        "How much of the change in brightness lies along z, from 0 to 1; low with wrong axes. "
        "Missing in a scan with ridges",
    ),
    Variable(
        "grey_skew",
        "Grey skew",
        "Near 1 if most of the volume is dark, and near -1 if its grey scale is inverted. "
        "Missing in a scan with ridges",
    ),
]

_PAPER = [
    Variable(
        "qs1",
        "qs1",
        "The score of Sousedik and Busch (2014) for severe defects, from 0 (worst) to 100",
    ),
    Variable("qs2", "qs2", "Their score for slight shaking, from 0 (worst) to 100"),
    Variable("d_outer", "d_outer", "The outer layer's mean distance from its surface", "voxel"),
]

_EVIDENCE = [
    Variable("field_mm", "Field", "The shorter side of the scanned field", "mm"),
    Variable("skin_share", "Skin cover", "The share of the field that skin covers"),
    Variable("inner_share", "Inner layer cover", "The share of the skin that has an inner layer"),
    Variable(
        "cut_off_share",
        "Cut off",
        "The share of the skin that is too near the volume's end to show an inner layer",
    ),
    Variable(
        "skin_loss",
        "Sudden loss",
        "The greatest share of the skin's width that ends or begins within 0.15 mm along y",
    ),
    Variable("lift_row", "Lift row", "The B-scan at which the finger left, if it did", "voxel"),
    Variable("clearance_um", "Clearance", "How far the nearest skin is from the dead zone", "µm"),
    Variable("motion_um", "Motion", "The root mean square of the motion g(y) along z", "µm"),
    Variable("tremor_um", "Tremor", "The part of the motion with periods under 0.85 mm", "µm"),
    Variable("slip_um", "Slip", "The largest sideways jump", "µm"),
    Variable(
        "slide_um",
        "Slide",
        "The largest sideways slide within 0.24 mm along y",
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
_PATCHES = ("patch_y", "patch_x")
_CLARITY = "The ridges' clarity in equal patches of about 0.66 mm, NaN off the layer"
_CANDIDATES = "Candidate points, NaN where there is no skin"

_MAPS = [
    Variable(name, label, description, units, "map", dims)
    for name, label, description, units, dims in (
        ("outer_depth", "Outer layer", _CANDIDATES, "voxel", _COLUMNS),
        (
            "inner_depth",
            "Inner layer",
            "The same, NaN where there is no inner layer",
            "voxel",
            _COLUMNS,
        ),
        ("grey_scale", "Grey scale", "Its black, knee and white, as stored", "", ("grey_point",)),
        ("outer_surface", "Outer surface", "The smooth fit to the outer layer", "voxel", _COLUMNS),
        ("inner_surface", "Inner surface", "The smooth fit to the inner layer", "voxel", _COLUMNS),
        (
            "motion",
            "Motion g(y)",
            "Each band's move along z, ridges along x included",
            "µm",
            ("y",),
        ),
        ("outer_clarity_map", "Outer clarity by patch", _CLARITY, "1", _PATCHES),
        ("inner_clarity_map", "Inner clarity by patch", _CLARITY, "1", _PATCHES),
        (
            "speckle_renewal",
            "Speckle renewal",
            "Near 1 for each band, or 0 if stalled",
            "1",
            ("y",),
        ),
        ("tile_skin_share", "Skin by tile", "The share of each tile that skin covers", "1", _TILES),
        ("tile_qs1", "qs1 by tile", "qs1 of each 4x4 mm tile that skin covers", "1", _TILES),
        ("tile_qs2", "qs2 by tile", "qs2 of each 4x4 mm tile that skin covers", "1", _TILES),
        ("tile_d_outer", "d_outer by tile", "d_outer of each tile with skin", "voxel", _TILES),
    )
]

VARIABLES = [*_VERDICT, *_PAPER, *_RIDGES, *_EVIDENCE, *_SETUP, *_MAPS]
