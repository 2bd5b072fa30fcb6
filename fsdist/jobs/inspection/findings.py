"""What several looks at a scanner's files add up to, and how sure that is."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fsdist.drawing.destination import MAKER
from fsdist.jobs.inspection.looking import Look
from fsdist.oct.layers.intensity import grey_scale
from fsdist.oct.ridges import PERIODS_UM
from fsdist.oct.surveying.sizes import THICKNESSES_UM, USUAL_PERIOD_UM
from fsdist.oct.surveying.survey import CLEAR
from fsdist.profile.drafts import as_toml, inline
from fsdist.profile.layout import FileLayout
from fsdist.profile.scanner import Scanner, contradiction

_QUESTIONS = {
    "axes": "which axis is depth",
    "flip": "which way depth runs",
    "invert": "whether tissue is bright or dark",
    "cover_glass": "whether there is a cover glass",
}


@dataclass(frozen=True)
class Inspection:
    """What `inspect` found.

    Attributes
    ----------
    scans : list of str
        The scans that were looked at.
    facts : dict
        What the files are and what they show, in words.
    scanner : Scanner
        The drafted profile.
    guesses : dict
        For each key of the profile that is a guess, what it rests on.
    doubts : list of str
        What could not be told. Without any, the layers should come out right.
    corrections : list of str
        What was changed in the profile that was given.
    notes : list of str
        Anything else, such as files that could not be read.
    toml : str
        The profile as a file, with its guesses marked.
    """

    scans: list[str]
    facts: dict[str, str]
    scanner: Scanner
    guesses: dict[str, str]
    doubts: list[str]
    corrections: list[str]
    notes: list[str]
    toml: str


def agreeing(looks: Sequence[Look]) -> list[Look]:
    """Return the looks that show skin and found the commonest layout, the typical one first."""
    seen = [look for look in looks if look.shows_skin] or list(looks)
    seen.sort(key=lambda look: -look.survey.skin.odds)
    for trait in (_orientation, lambda look: look.survey.skin.scanner.cover_glass):
        commonest = Counter(map(trait, seen)).most_common(1)[0][0]
        seen = [look for look in seen if trait(look) == commonest]
    seen.sort(key=lambda look: (len(look.survey.guessed), look.survey.skin.scanner.voxel_um.x))
    # One odd finger must not overrule a size that fits another.
    fewest = [look for look in seen if look.survey.guessed == seen[0].survey.guessed]
    typical = fewest[len(fewest) // 2]
    return [typical, *(look for look in seen if look is not typical)]


def _orientation(look: Look) -> tuple:
    return look.layout.axes, look.layout.flip, look.layout.invert


def summed_up(looks: Sequence[Look], start: FileLayout, notes: list[str]) -> Inspection:
    """`start` is the layout of the user's profile, or the default one."""
    group = agreeing(looks)
    look, skin, given = group[0], group[0].survey.skin, group[0].given
    keys = given.model_dump(exclude_unset=True) if given else {}
    # Without skin the evidence means nothing, so whatever was stated stays.
    layout = look.layout if look.shows_skin else start
    keys = {key: value for key, value in keys.items() if key not in FileLayout.model_fields}
    keys |= layout.model_dump(exclude_defaults=True)
    if look.shows_skin or not given:
        keys |= {"voxel_um": skin.scanner.voxel_um, "cover_glass": skin.scanner.cover_glass}
    scanner = Scanner(**keys)

    unsure = [key for key in _QUESTIONS if _weight(group, key) < CLEAR or not look.shows_skin]
    guesses = {key: f"it is unclear {_QUESTIONS[key]}" for key in unsure}
    if look.survey.guessed:
        guesses["voxel_um"] = _size_guess(look)
    elif look.is_default:
        guesses["voxel_um"] = "this is the size of oct-finger, whose volumes have this shape"
    notes = [*notes, *(f"{one.scan}: {note}" for one in looks for note in one.notes)]
    y, x, z = (look.header_um.get(axis) for axis in "yxz")
    if given and y and x and z and (clash := contradiction(given, (y, x, z))):
        notes.append(f"{look.scan}: {clash}. A profile wins over a header.")
    if layout.axes != start.axes and look.shape[0] > 1:
        guesses.setdefault("axes", "depth is clear, but y and x could be the other way round")
    doubts = _doubts(looks, group, unsure)
    remarks = {key: f"GUESS: {reason}." for key, reason in guesses.items()}
    heading = [f"A scanner profile, {MAKER} inspect. Check each GUESS.", *doubts]
    return Inspection(
        [one.scan for one in looks],
        _facts(look, scanner),
        scanner,
        guesses,
        doubts,
        _corrections(given, scanner),
        notes,
        as_toml(scanner, heading, remarks),
    )


def _weight(group: Sequence[Look], key: str) -> float:
    """The scans of a source share their scanner's quirks, so more of them add little."""
    weights = [
        look.depth_evidence if key == "axes" else abs(look.survey.evidence[key]) for look in group
    ]
    return max(weights)


def _size_guess(look: Look) -> str:
    guessed, reasons = look.survey.guessed, []
    if "x" in guessed and "y" in guessed:
        reasons.append(
            f"y and x put the ridges a usual {USUAL_PERIOD_UM} µm apart"
            if np.isfinite(look.survey.period.um)
            else "y and x are those of a usual field, since no ridges were seen"
        )
    elif guessed.strip("z"):
        reasons.append("y and x are taken to be equal")
    if "z" in guessed:
        reasons.append("z suits a usual skin and depth range, and may be out by a factor of 2")
    return "; ".join(reasons) + ". Take the true sizes from the scanner's manual"


def _doubts(looks: Sequence[Look], group: Sequence[Look], unsure: Sequence[str]) -> list[str]:
    found = group[0].survey
    if not group[0].shows_skin:
        return ["No skin was found, so all of the profile is unsure. Inspect a scan of a finger."]
    doubts = [f"It is unclear {_QUESTIONS[key]}. Check the picture." for key in unsure]
    for look in looks:
        is_clear = min(_weight([look], key) for key in ("axes", "flip", "invert")) >= CLEAR
        if look.shows_skin and is_clear and _orientation(look) != _orientation(group[0]):
            doubts.append(f"{look.scan} is laid out otherwise than {group[0].scan}.")
    if not found.is_steady:
        doubts.append("The inner layer moves with the guess of z. Give the true size.")
    if not np.isfinite(found.period.um):
        doubts.append("No ridges were seen, so this may be no fingertip, and x is unchecked.")
    return doubts + [f"{misfit}, so it was replaced by a guess." for misfit in found.misfits]


def _corrections(given: Scanner | None, scanner: Scanner) -> list[str]:
    if given is None:
        return []
    before, after = (one.model_dump(mode="json") for one in (given, scanner))
    keys = ("axes", "flip", "invert", "shape", "cover_glass", "voxel_um")
    changed = (key for key in keys if before[key] != after[key])
    return [
        f"{key} = {inline(after[key])}" + (f", not {inline(before[key])}" if before[key] else "")
        for key in changed
    ]


def _facts(look: Look, scanner: Scanner) -> dict[str, str]:
    skin = look.survey.skin
    black, knee, white = grey_scale(skin.bands, scanner.intensity_range)
    stated = ", ".join(f"{axis} {size:.4g}" for axis, size in sorted(look.header_um.items()))
    facts = {
        "format": look.format,
        "shape": f"{' x '.join(map(str, look.shape))} along (y, x, z)",
        "type": look.dtype.name,
        "grey scale": f"{look.levels[0]:.6g} to {look.levels[1]:.6g}"
        + (", linear in amplitude or power" if black < knee < white else ""),
        "voxel in the header": f"{stated} µm" if stated else "none",
    }
    if not look.shows_skin:
        return facts
    return facts | {
        "axes": f"{look.axes} in the file",
        "depth": "runs backwards" if "z" in scanner.flip else "runs forwards",
        "polarity": "tissue is dark" if scanner.invert else "tissue is bright",
        "cover glass": "yes" if scanner.cover_glass else "no",
        "ridge period": _against(look.survey.period.um, PERIODS_UM)
        + (", along x" if look.survey.period.along_x and look.survey.period.um > 0 else ""),
        "skin thickness": _against(skin.thickness_um, THICKNESSES_UM),
    }


def _against(size_um: float, human: tuple[int, int]) -> str:
    found = f"{size_um:.0f} µm" if np.isfinite(size_um) else "not seen"
    return f"{found} (fingers have {human[0]} to {human[1]})"
