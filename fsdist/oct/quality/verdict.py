"""From evidence to a verdict. This reads no voxels, so a change of threshold costs nothing."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from fsdist.profile.thresholds import Thresholds

DEFECTS = ("too_small", "no_finger", "lifted", "shaken", "pressed", "tremor", "none")
EVIDENCE = (
    "field_mm",
    "skin_share",
    "skin_loss",
    "motion_um",
    "slip_um",
    "slide_um",
    "clearance_um",
    "tremor_um",
)
PASS_MARK = 50  # `quality` exactly at a limit
_MOVES = ("motion_um", "slip_um", "slide_um")
_CLEARANCE_SCALE_UM = 60  # so far into the dead zone is as bad as twice any other limit
_TREMOR_COST = 0.5  # of the points above the pass mark


def judge(evidence: Mapping[str, ArrayLike], thresholds: Thresholds) -> dict[str, np.ndarray]:
    """Return `quality`, `accepted` and `defect` for one scan or for arrays of them.

    A scan without evidence is not judged: it is not accepted, and its defect is empty.
    """
    values = {name: np.asarray(evidence[name], float) for name in EVIDENCE}
    loads = defect_loads(values, thresholds)
    too_small = values["field_mm"] < thresholds.min_field_mm
    unjudged = np.isnan(values["field_mm"])
    applies = [unjudged, too_small, *(load > 1 for load in loads.values()), np.ones_like(unjudged)]
    first = np.argmax(applies, axis=0)
    tremor = np.fmax(loads.pop("tremor"), 0)
    quality = 100 / (1 + np.fmax.reduce(list(loads.values())) ** 2)
    quality -= np.maximum(quality - PASS_MARK, 0) * _TREMOR_COST * (1 - 1 / (1 + tremor**2))
    return {
        "quality": np.where(unjudged | too_small, np.nan, quality),
        "accepted": np.asarray(first > DEFECTS.index("tremor")),
        "defect": np.asarray(np.array(("", *DEFECTS))[first]),
    }


def defect_loads(values: Mapping[str, np.ndarray], limits: Thresholds) -> dict[str, np.ndarray]:
    """Return each defect's evidence as a multiple of its limit, in the order of `DEFECTS`."""
    intrusion = (limits.min_clearance_um - values["clearance_um"]) / _CLEARANCE_SCALE_UM
    lifted = values["skin_loss"] / limits.max_skin_loss
    # A scrap of skin too short to show its motion is no finger, unless a lift cut it short.
    scrap = np.isnan(values["motion_um"]) & ~(lifted > 1)
    return {
        "no_finger": limits.min_skin_share / np.maximum(values["skin_share"] * ~scrap, 1e-9),
        "lifted": lifted,
        "shaken": np.fmax.reduce(
            [values[name] / getattr(limits, f"max_{name}") for name in _MOVES]
        ),
        "pressed": 2 ** np.minimum(intrusion, 30),
        "tremor": values["tremor_um"] / limits.max_tremor_um,
    }
