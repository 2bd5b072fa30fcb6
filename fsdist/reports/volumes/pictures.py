"""What there is to see of a stored volume: cuts with their layers, prints, clarity and motion."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fsdist.drawing.panels import Panel
from fsdist.drawing.scans import map_panel, motion_panel, print_panel, section_panel, with_contrast
from fsdist.errors import ScanError
from fsdist.measure import BAND, Facts, find_measure
from fsdist.profile.scanner import Scanner, scanner_for
from fsdist.reports.story.pictures import Picture, own_panels
from fsdist.reports.story.stored import affordable, located, own_maps, read_maps
from fsdist.runtime.reading import Slabs, read_slabs
from fsdist.store.arrays.packs import Arrays
from fsdist.store.arrays.read_ahead import READ_BYTES
from fsdist.store.arrays.scans import Scan
from fsdist.store.views.contents import SCREEN, Contents
from fsdist.variables import VARIABLES
from fsdist.variables.screening import USABLE_CLARITY

BSCANS = 3

_WHOLE_READ_BYTES = 3 * 2**30  # two whole fingers
_PART_READ_BYTES = 2**30
_EXTRACT = "extract"
_LAYERS = ("outer", "inner")
_WIDE_BSCAN = 2.2  # times its depth; three of these in a row would be too small


def volume_pictures(
    contents: Contents, scans: pd.Index, scale: float
) -> Iterator[tuple[str, Picture | ScanError]]:
    """Picture the first of `scans`, as many as `scale` times the usual budget allows."""
    own = own_maps(contents)
    found = located(contents, scans, [SCREEN, _EXTRACT, *own])
    whole = affordable(found, lambda scan: scan.size, scale * _WHOLE_READ_BYTES)
    parts = affordable(found[len(whole) :], _part_bytes, scale * _PART_READ_BYTES)
    read_whole = {each.scan.scan for each in whole}
    chosen = sorted(whole + parts, key=lambda each: each.scan.scan)  # as they lie in the packs
    results = contents.finished(SCREEN).reindex(scans)
    for (scan, places), (maps, notes) in zip(chosen, read_maps(contents, chosen), strict=True):
        if not places[0]:
            notes.append("Layers, prints and motion come with `fsdist screen`.")
        view = View(scan, _scanner_of(scan, contents.scanner), maps, notes)
        try:
            if scan.scan in read_whole:
                view.read_whole(
                    read_slabs(contents.store, scan, range(scan.shape[0])), results.loc[scan.scan]
                )
            else:
                view.read_part(
                    slab
                    for y in view.rows
                    for slab in read_slabs(contents.store, scan, range(y, y + 1))
                )
            yield scan.scan, view.picture(own_panels(maps, own))
        except ScanError as error:
            yield scan.scan, error


@dataclass
class View:
    """The cuts of one volume, gathered while its slabs go by."""

    scan: Scan
    scanner: Scanner | None
    maps: Arrays
    notes: list[str]
    bscans: dict[int, np.ndarray] = field(default_factory=dict)
    along_y: list[np.ndarray] = field(default_factory=list)

    def __post_init__(self) -> None:
        skin = np.isfinite(self.maps.get("outer_depth", np.empty((0, 0))))
        self.has_skin = bool(skin.any())
        self.lacks_prints = self.has_skin and "outer_print" not in self.maps
        self.rows = telling_rows(self.scan.shape[0], skin)
        self.column = self.scan.shape[1] // 2
        if self.has_skin:
            self.column = int(np.median(np.nonzero(skin)[1])) * BAND + BAND // 2
        elif skin.size:
            self.notes.append("No skin was found, so there are no layers and no prints.")

    def read_part(self, slabs: Iterable[tuple[int, np.ndarray]]) -> None:
        for first, slab in slabs:
            self._keep_bscans(first, slab)
        if self.lacks_prints:
            self.notes.append("Its prints come with `fsdist extract`, or with the command below.")

    def read_whole(self, slabs: Slabs, screened: pd.Series) -> None:
        """Extract the prints on the way, unless the store has them."""
        damage: list[ScanError] = []

        def passing() -> Slabs:
            try:
                for first, slab in slabs:
                    self._keep_bscans(first, slab)
                    self.along_y.append(slab[:, self.column].copy())
                    yield first, slab
            except ScanError as error:
                damage.append(error)
                raise

        unread = passing()
        if self.lacks_prints:
            known = {**screened.to_dict(), **self.maps, "scan": self.scan.scan}
            measure, facts = find_measure(_EXTRACT), Facts(self.scan.shape, self.scanner, known)
            try:
                self.maps |= measure.of_parts(measure.parts(unread, facts), facts)
            except ScanError:
                if damage:
                    raise
                self.notes.append(
                    "Its prints could not be made. `fsdist extract` tries again, or says why."
                )
        for _ in unread:
            pass

    def _keep_bscans(self, first: int, slab: np.ndarray) -> None:
        self.bscans |= {y: slab[y - first].copy() for y in self.rows if 0 <= y - first < len(slab)}

    def picture(self, own: list[Panel]) -> Picture:
        across = [np.concatenate(self.along_y)] if self.along_y else []
        images = with_contrast(self._in_grey([*self.bscans.values(), *across]))
        cuts = [
            self._cut(image, "y", y, f"B-scan {y}")
            for y, image in zip(self.bscans, images, strict=False)
        ]
        # The cut along y and the motion share their axis. Lifting and shaking show in them.
        along = [
            self._cut(images[-1], "x", self.column, f"Along y, at x = {self.column}")
            for _ in across
        ]
        along += self._motion((along or cuts)[0].aspect)
        prints, clarity = self._fronts()
        if cuts[0].aspect > _WIDE_BSCAN:
            cut, motion = along[: len(across)], along[len(across) :]
            rows = [cuts[:2], cuts[2:] + cut, prints, clarity + motion]
        else:
            rows = [cuts, prints + clarity, along]
        rows = [row for row in (*rows, own) if row]
        shown = along[0] if across else cuts[len(cuts) // 2]
        [place] = (
            (i, j) for i, row in enumerate(rows) for j, each in enumerate(row) if each is shown
        )
        return Picture(rows, place, self.notes)

    def _in_grey(self, cuts: list[np.ndarray]) -> list[np.ndarray]:
        """Show the levels that the detector saw, or would see."""
        levels = self.scanner.intensity_range if self.scanner else None
        if cuts[0].dtype == np.uint8 and not levels:
            return cuts
        from fsdist.oct.layers.intensity import GreyScale, grey_scale, to_grey  # with numba

        if "grey_scale" in self.maps:
            scale = GreyScale(*self.maps["grey_scale"].tolist())
        else:
            scale = grey_scale(np.concatenate(cuts), levels)
        return [to_grey(cut, scale) for cut in cuts]

    def _cut(self, ascans: np.ndarray, fixed: str, at: int, title: str) -> Panel:
        lines = Arrays()
        for layer in _LAYERS if self.has_skin else ():
            depth, fit = (
                self.maps[f"{layer}_{kind}"].take(at // BAND, "yx".index(fixed), mode="clip")
                for kind in ("depth", "surface")
            )
            # The fits go on past the skin, to the end of their tile.
            lines |= {
                f"{layer}_depth": depth,
                f"{layer}_surface": np.where(np.isnan(depth), np.nan, fit),
            }
        if self.scanner is None:
            return section_panel(ascans, lines, title, step=BAND)
        voxel = self.scanner.voxel_um
        sizes = (voxel.x if fixed == "y" else voxel.y, voxel.z)
        return section_panel(
            ascans, lines, title, voxel_um=sizes, dead_zone_um=self.scanner.dead_zone_um, step=BAND
        )

    def _motion(self, aspect: float) -> list[Panel]:
        """The extraction's curve is the finger's alone. In that of `screen`, ridges swing too."""
        for name, step, remark in (("finger_motion", 1, ""), ("motion", BAND, ", ridges included")):
            if self.has_skin and np.isfinite(self.maps.get(name, np.nan)).any():
                panel = motion_panel(self.maps[name], self.scan.shape[0], aspect, step)
                return [panel._replace(detail=panel.detail + remark)]
        return []

    def _fronts(self) -> tuple[list[Panel], list[Panel]]:
        """Return each layer's print, and each layer's map of how clear its ridges are."""
        prints, clarity = [], []
        for layer in _LAYERS if self.has_skin else ():
            if (image := self.maps.get(f"{layer}_print")) is not None and image.size:
                prints.append(print_panel(image, VARIABLES[f"{layer}_print"].label))
            if (patches := self.maps.get(f"{layer}_clarity_map")) is not None and patches.size:
                aspect = prints[0].aspect if prints else patches.shape[1] / len(patches)
                title = f"{layer.title()} clarity"
                clarity.append(map_panel(patches, title, aspect, USABLE_CLARITY))
        return prints, clarity


def telling_rows(count: int, skin: np.ndarray) -> list[int]:
    """Choose B-scans that are evenly spread, at the centres of columns, one at least on skin."""
    with_skin = np.flatnonzero(skin.any(axis=1))
    rows = np.linspace(0, count - 1, 2 * BSCANS + 1)[1::2].astype(int)
    if len(with_skin) and not np.isin(rows // BAND, with_skin).any():
        middle = with_skin[len(with_skin) // 2] * BAND
        rows[np.abs(rows - middle).argmin()] = middle
    return sorted({min(int(row) // BAND * BAND + BAND // 2, count - 1) for row in rows})


def _part_bytes(scan: Scan) -> int:
    return min(scan.size, BSCANS * READ_BYTES)


def _scanner_of(scan: Scan, profile: Scanner | None) -> Scanner | None:
    try:
        return scanner_for(scan.shape, profile)
    except ScanError:
        return None
