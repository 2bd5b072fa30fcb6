"""From evidence to a verdict. This reads no voxels, so a change of threshold costs nothing.

A scan is accepted if it meets every requirement. Its defect only explains why it does not.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from fsdist.profile.thresholds import Thresholds
from fsdist.variables.defects import DEFECTS, PASS_MARK

# A requirement is met if any one of its thresholds is. Each is `min_` or `max_` and a column.
REQUIREMENTS = {
    "skin": ("min_skin_share",),
    "air above": ("min_depth_order",),
    "two layers": ("min_inner_share",),
    "in range": ("max_cut_off_share",),
    "clear of the dead zone": ("min_clearance_um",),
    "area": ("min_usable_share", "min_usable_area_mm2"),
    "area for a matcher": ("min_usable_area_mm2", "max_unusable_area_mm2"),
    "clarity": ("min_clarity",),
    "not too fine": ("min_ridge_period_um",),
    "not too coarse": ("max_ridge_period_um",),
    "swept": ("max_stalled_share",),
    "recorded": ("max_blank_share",),
    "in order": ("min_continuity",),
    "stayed": ("max_skin_loss",),
    "still": ("max_motion_um",),
    "no slip": ("max_slip_um", "min_unbroken_area_mm2"),
    "no slide": ("max_slide_um", "min_unbroken_area_mm2"),
}
LIMITS = tuple(dict.fromkeys(name for names in REQUIREMENTS.values() for name in names))
_REMARKS = ("field_mm", "tremor_um", "depth_structure", "grey_skew")
EVIDENCE = (*dict.fromkeys(name[4:] for name in LIMITS), *_REMARKS)

# Evidence that a good scan does not have near zero or in plenty. Its load doubles with each
# step of this size towards the wrong side.
_DOUBLING = {
    "min_clearance_um": 60,
    "min_depth_order": 0.03,
    "min_continuity": 0.025,
    "min_ridge_period_um": 20,
    "max_ridge_period_um": 40,
    "min_inner_share": 0.15,
    "min_clarity": 0.15,
}
_HOPELESS = 1e3  # a load that leaves no points
# A matcher gains from every bit of these. The others cost points only near their limits.
_UTILITY = ("area", "area for a matcher", "clarity")
_TREMOR_COST = 0.25  # of the points above the pass mark
# These only choose the name for a scan that is rejected anyway.
_NO_DEPTH = 0.1  # `depth_structure`; noise has a half
_INVERTED = -0.12  # `grey_skew`; noise has about 0
_OUT_OF_SIGHT_UM = -20  # `clearance_um`; skin so far in the dead zone cannot be followed
_NO_RIDGES = 0.15  # of the skin is usable
_MOSTLY_CLEAR = 0.6  # the same
_SCRAP = 0.25  # of the field is too little skin to tell ridges from chance
_NAMES = np.array(["", *DEFECTS])


def judge(evidence: Mapping[str, ArrayLike], thresholds: Thresholds) -> dict[str, np.ndarray]:
    """Return `quality`, `accepted` and `defect` for one scan or for arrays of them.

    A scan without evidence is not judged: it is not accepted, and its defect is empty.
    """
    values = {name: np.asarray(evidence[name], float)[()] for name in EVIDENCE}
    loads = _loads(values, thresholds)
    too_small = values["field_mm"] < thresholds.min_field_mm
    unjudged = np.isnan(values["field_mm"]) | (np.isnan(values["usable_share"]) & ~too_small)
    fails = {name: load > 1 for name, load in loads.items()}
    stack = np.array(list(loads.values()))
    worst = stack.max(axis=0)
    rejected = worst > 1
    tremor = np.fmax(values["tremor_um"] / thresholds.max_tremor_um, 0)
    slipped = values["slip_um"] > thresholds.max_slip_um

    applies = _explanations(values, fails) | {"too_small": too_small}
    applies = {name: flags & (rejected | too_small) for name, flags in applies.items()}
    applies |= {"tremor": (tremor > 1) | slipped, "none": np.ones_like(unjudged)}
    first = np.array([unjudged, *(applies[name] for name in DEFECTS)]).argmax(axis=0)

    nearness = np.minimum(stack.T, 1) ** [2 if name in _UTILITY else 4 for name in loads]
    margin = (2 / (1 + nearness) - 1).prod(axis=-1)
    margin *= 1 - _TREMOR_COST * tremor**2 / (1 + tremor**2)
    quality = np.where(rejected, 100 / (1 + worst**2), PASS_MARK + (100 - PASS_MARK) * margin)
    return {
        "quality": np.where(unjudged | too_small, np.nan, quality),
        "accepted": np.asarray(~(rejected | too_small | unjudged)),
        "defect": np.asarray(_NAMES[first]),
    }


def _loads(values: Mapping[str, np.ndarray], thresholds: Thresholds) -> dict[str, np.ndarray]:
    """Return how near each requirement is to failing: 0 is far from it, and 1 is at its limit."""
    by_limit = {}
    for name in LIMITS:
        value, limit, is_floor = values[name[4:]], getattr(thresholds, name), name[:3] == "min"
        if name in _DOUBLING:
            beyond = (limit - value if is_floor else value - limit) / _DOUBLING[name]
            by_limit[name] = 2 ** np.minimum(beyond, 30)
        else:
            by_limit[name] = limit / (value + 1e-9) if is_floor else value / limit
    first, last = ([by_limit[names[end]] for names in REQUIREMENTS.values()] for end in (0, -1))
    loads = dict(zip(REQUIREMENTS, np.fmax(np.minimum(first, last), 0), strict=True))
    return loads | {"steadiness shown": _HOPELESS * too_little_skin(values)}


def too_little_skin(evidence: Mapping[str, np.ndarray]) -> np.ndarray:
    """A scrap that is too small to show its motion is no evidence of a steady finger."""
    return np.isnan(evidence["motion_um"] + evidence["continuity"])


def _explanations(
    values: Mapping[str, np.ndarray], fails: Mapping[str, np.ndarray]
) -> dict[str, np.ndarray]:
    """Tell which defects would explain a rejection. Each requirement has at least one."""
    small = fails["area"] | fails["area for a matcher"]
    clear = values["usable_share"] / (values["skin_share"] + 1e-9)
    scrap = values["skin_share"] < _SCRAP
    interrupted = fails["stayed"] | fails["recorded"]
    return {
        "wrong_axes": values["depth_structure"] < _NO_DEPTH,
        "inverted": values["grey_skew"] < np.where(fails["air above"], 0, _INVERTED),
        "upside_down": fails["air above"] & ~fails["clear of the dead zone"],
        "no_finger": fails["skin"] | (fails["steadiness shown"] & ~interrupted),
        "stalled": fails["swept"] & ~interrupted,
        "dropouts": fails["recorded"],
        "lifted": fails["stayed"],
        "scrambled": fails["in order"] & ~fails["clear of the dead zone"],
        "shaken": (fails["still"] & ~(values["clearance_um"] < _OUT_OF_SIGHT_UM))
        | ((fails["no slip"] | fails["no slide"]) & ~fails["clear of the dead zone"]),
        "pressed": fails["clear of the dead zone"],
        "too_deep": fails["in range"],
        "no_inner_layer": fails["two layers"],
        "wrong_voxel_size": fails["not too fine"] | fails["not too coarse"],
        "no_ridges": (clear < _NO_RIDGES) & ~scrap,
        "partial": small & ((clear > _MOSTLY_CLEAR) | scrap),
        "faint": small | fails["clarity"],
    }
