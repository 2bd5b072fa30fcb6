"""What the paths of prints say of them: LivDet-style folders, and the fields of a pattern."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, pairwise

import pandas as pd
import parse

from fsdist.errors import FsdistError
from fsdist.readers.discovery.suffixes import PRINTS, split_suffix, without_archive_suffix
from fsdist.readers.tables.columns import column_name, typed_columns
from fsdist.readers.vocabulary import LABELS, MATERIALS, SENSORS, SPLITS, material_name, squeezed

# SOURCE may be as deep as .../Training/BiometrikaTrain/Spoof/Ecoflex.
_ROOT_FOLDERS = 4

_SPLIT_WORDS = "|".join(sorted(SPLITS, key=len, reverse=True))
# Only where the word stands apart: BiometrikaTrain and biometrika_test, but not Latest.
_SENSOR_AND_SPLIT = re.compile(
    rf"(.+?)(?:[ _-]+|(?<=[a-z0-9])(?=T))(?i:({_SPLIT_WORDS})[ _-]?(?:set|data)?)"
)
_NUMBERED = re.compile(r"(\w|id|subj?|subject|user|person|finger|session|day|batch|part)\d+")
_MAX_SENSORS = 8
_OUTSIDE_SPLITS = "outside splits"  # LivDet keeps its sensors below Training and Testing
_COLLECTION = re.compile(r"livdet\d*|\d+|images?|prints?|data|dataset|png|bmp|tiff?|jpe?g|wsq")


def print_describer(
    scans: Iterable[str], root: str, pattern: str | None = None
) -> Callable[[Sequence[str]], pd.DataFrame]:
    """Look once at the folders of all `scans`, and return a call that describes any of them.

    It gives a row for each scan, with a column for each thing that one of their paths tells.
    """
    root = without_archive_suffix(root)
    above = tuple(root.removeprefix("s3://").strip("/").split("/")[-_ROOT_FOLDERS:])
    from_name = _pattern_reader(pattern) if pattern else lambda _: {}
    folders = (folder for folder, _ in groupby(map(_folder_of, scans)))
    sensors = {_read_folders(above, folder).get("sensor", "") for folder in folders} - {""}

    def describe(some: Sequence[str]) -> pd.DataFrame:
        told = {
            folder: _with_likely_sensor(_read_folders(above, folder), sensors)
            for folder in set(map(_folder_of, some))
        }
        rows = [told[_folder_of(scan)] | from_name(scan) for scan in some]
        table = pd.DataFrame(rows, index=pd.Index(some, name="scan", dtype="str"), dtype="str")
        return typed_columns(table)

    return describe


def pattern_fits(pattern: str) -> Callable[[str], bool]:
    fields = _pattern_reader(pattern)
    return lambda scan: bool(fields(scan))


def _folder_of(scan: str) -> str:
    return scan.rpartition("/")[0]


def _pattern_reader(pattern: str) -> Callable[[str], dict[str, str]]:
    """A pattern with slashes is held against as many of the path's last parts."""
    stem, suffix = split_suffix(pattern)
    form = stem if suffix in PRINTS else pattern
    try:
        # Every field is taken as text, or {subject:d} would turn 007 into 7.
        parser = parse.compile(form, extra_types={"d": _digits})
        parser.parse("")
    except (ValueError, KeyError, NotImplementedError) as error:
        raise FsdistError(f"The pattern {pattern} cannot be used: {error}") from None
    if not parser.named_fields:
        raise FsdistError(
            f'The pattern {pattern} names no field, as "{{subject}}_{{finger}}" does.'
        )
    depth = form.count("/") + 1

    def fields(scan: str) -> dict[str, str]:
        found = parser.parse("/".join(scan.split("/")[-depth:]))
        return {column_name(name): str(text) for name, text in found.named.items()} if found else {}

    return fields


@parse.with_pattern(r"\d+")
def _digits(text: str) -> str:
    return text


def _with_likely_sensor(told: dict[str, str], sensors: set[str]) -> dict[str, str]:
    """A few unknown folders may be sensors. One alone names the collection, and many are people."""
    alone = told.pop(_OUTSIDE_SPLITS, None) and len(sensors) == 1
    guessed = len(sensors) - sum(name in sensors for name in SENSORS)
    if alone or (guessed > _MAX_SENSORS and told.get("sensor") not in SENSORS):
        told.pop("sensor", None)
    return told


def _read_folders(above: tuple[str, ...], path: str) -> dict[str, str]:
    """Read the folders of a `path` below SOURCE, and those above that continue the layout."""
    below = path.split("/") if path else []
    folders = [*_layout_part(above, below), *below]
    found: dict[str, str] = {}
    sensors, unknown = [], []
    for folder in folders:
        sensor, split = _sensor_and_split(folder)
        word = squeezed(folder)
        if word in LABELS:
            found["label"] = LABELS[word]
        elif split:
            found["split"] = split
            sensors += [sensor] if sensor else []
        elif word in MATERIALS:
            found = {"label": "spoof"} | found | {"material": MATERIALS[word]}
        elif word in SENSORS:
            sensors.append(folder)
        elif _COLLECTION.fullmatch(word):
            continue
        elif "label" not in found:
            if not _NUMBERED.fullmatch(word):  # as people are
                unknown.append((word, "split" in found))
        elif found["label"] == "spoof" and not any(letter.isdigit() for letter in word):
            found.setdefault("material", material_name(folder))
    if found.get("label") == "live":
        found.pop("material", None)
    if names := [name for name in sensors if squeezed(name) in SENSORS] or sensors:
        found["sensor"] = SENSORS.get(squeezed(names[0]), squeezed(names[0]))
    elif found and unknown:
        found["sensor"], in_a_split = max(unknown, key=lambda folder: folder[1])
        if not in_a_split:
            found[_OUTSIDE_SPLITS] = "yes"
    return found


def _layout_part(above: tuple[str, ...], below: list[str]) -> list[str]:
    """Return the end of SOURCE's path, up to the first folder that is no part of the layout.

    So /home/test/prints/Live says nothing of a split, and /data/Training/Biometrika/Live does.
    """
    part: list[str] = []
    for parent, folder in reversed(list(pairwise(("", *above)))):
        word = squeezed(folder)
        split = _sensor_and_split(folder)
        labelled = any(squeezed(name) in LABELS for name in (*part, *below))
        if word in LABELS and labelled:
            break
        known = word in LABELS or word in MATERIALS or word in SENSORS or word in SPLITS
        known = known or bool(split[1] and squeezed(split[0]) in SENSORS)
        known = (
            known
            or parent in ("Training", "Testing")
            or (parent in ("Fake", "Spoof") and not labelled)
        )
        if not known and not word.isdecimal():
            break
        part.insert(0, folder)
    return part


def _sensor_and_split(folder: str) -> tuple[str, str | None]:
    word = re.sub("(set|data)$", "", squeezed(folder))
    if word in SPLITS:
        return "", SPLITS[word]
    if match := _SENSOR_AND_SPLIT.fullmatch(folder):
        sensor = "" if _COLLECTION.fullmatch(squeezed(match[1])) else match[1]
        return sensor, SPLITS[match[2].lower()]
    return "", None
