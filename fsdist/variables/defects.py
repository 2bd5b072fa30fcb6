"""The defects of an OCT scan, in the order in which they are named."""

from typing import Literal, NamedTuple

PASS_MARK = 50  # `quality` exactly at a limit


class Defect(NamedTuple):
    label: str
    meaning: str  # what happened, and what to do next
    cause: Literal["set-up", "scanner", "finger", ""]
    accepted: bool = False


DEFECTS = {
    "too_small": Defect(
        "Too small",
        "The field is too small to judge. Check that no B-scans are missing, and the voxel size.",
        "scanner",
    ),
    "wrong_axes": Defect(
        "Wrong axes",
        "The layers run along another axis than z. Check `axes` in the scanner's profile.",
        "set-up",
    ),
    "inverted": Defect(
        "Inverted",
        "Air is bright and skin is dark. Set `invert = true` in the scanner's profile.",
        "set-up",
    ),
    "upside_down": Defect(
        "Upside down",
        'The tissue lies above the skin. Set `flip = ["z"]` in the scanner\'s profile.',
        "set-up",
    ),
    "no_finger": Defect(
        "No finger", "Little or no skin is in view. Place the finger and scan again.", "finger"
    ),
    "stalled": Defect(
        "Stalled",
        "The same line of skin was scanned over and over. Check the scanner's mirrors.",
        "scanner",
    ),
    "dropouts": Defect(
        "Dropouts", "Many B-scans are blank. Check the scanner's trigger and the files.", "scanner"
    ),
    "lifted": Defect(
        "Lifted", "The finger left or arrived during the scan. Hold it until the end.", "finger"
    ),
    "scrambled": Defect(
        "Scrambled",
        "B-scans do not run on from one to the next. Check their order, and whether the scanner "
        "sweeps every second one backwards.",
        "set-up",
    ),
    "shaken": Defect("Shaken", "The finger moved during the scan. Give it a rest.", "finger"),
    "pressed": Defect(
        "Pressed", "The skin reaches into the scanner's dead zone. Press less.", "finger"
    ),
    "too_deep": Defect(
        "Too deep", "The inner layer is out of range. Bring the finger closer.", "finger"
    ),
    "no_inner_layer": Defect(
        "No inner layer",
        "Nothing like a dermis lies under the surface. Check that it is a bare, real finger.",
        "finger",
    ),
    "wrong_voxel_size": Defect(
        "Wrong voxel size",
        "The ridges are not a human's size. Check `voxel_um` in the scanner's profile.",
        "set-up",
    ),
    "no_ridges": Defect(
        "No ridges",
        "Neither layer shows ridges. Check the focus, and that it is a fingertip.",
        "finger",
    ),
    "partial": Defect(
        "Partial", "Too little of the finger is in view. Centre it and lay it flat.", "finger"
    ),
    "faint": Defect(
        "Faint",
        "Too little of the print is clear. Clean and dry the finger, and check the focus.",
        "finger",
    ),
    "tremor": Defect(
        "Tremor", "The finger moved a little, which leaves the print usable.", "finger", True
    ),
    "none": Defect("None", "The scan holds a usable print.", "", True),
}

SETUP_DEFECTS = tuple(name for name, defect in DEFECTS.items() if defect.cause == "set-up")
