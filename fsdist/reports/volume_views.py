"""What there is to see of a stored volume: sections with their layers, prints and motion."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fsdist.errors import DamagedData, ScanError
from fsdist.oct.extraction.finishing import Extraction, finish_extraction
from fsdist.oct.extraction.guide import make_guide
from fsdist.oct.extraction.sampling import join_samples, sample_slab
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.intensity import grey_scale, to_grey
from fsdist.profile.scanner import Scanner, scanner_for
from fsdist.runtime.reading import read_slabs
from fsdist.store.contents import SCREEN, Contents
from fsdist.store.folder import Store
from fsdist.store.packs import Arrays, read_packed
from fsdist.store.scanners import stored_scanner
from fsdist.store.scans import Scan as StoredVolume
from fsdist.store.scans import each_row, packed_in, stored_scans

LAYERS = ("outer_surface", "inner_surface", "outer_depth", "inner_depth")
BSCANS = 3

_GAMMA = 0.8  # lifts the epidermis out of the dark
_LEAST_CONTRAST = 80  # grey levels; stretching less would make an empty scan's noise look like skin


class Section(NamedTuple):
    """A cut through a volume, with depth running down."""

    fixed: str
    """`y` for a B-scan, or `x` for a cut across all B-scans."""
    at: int
    image: np.ndarray
    layers: Arrays
    """Depths in voxels, one for each column of 3 A-scans."""

    @property
    def along(self) -> str:
        return "x" if self.fixed == "y" else "y"

    @property
    def title(self) -> str:
        return f"B-scan {self.at}" if self.fixed == "y" else f"Along y, at x = {self.at}"


class VolumeView(NamedTuple):
    shape: tuple[int, ...]
    scanner: Scanner | None
    sections: list[Section]
    extraction: Extraction | None
    motion: np.ndarray | None
    """g(y) in µm, one value for each 3 B-scans."""
    notes: list[str]

    def extent(self, section: Section) -> tuple[float, float]:
        """Return a section's width and depth in mm, or in voxels if no profile gives a scale."""
        depth, width = section.image.shape
        if self.scanner is None:
            return width, depth
        voxel = self.scanner.voxel_um
        return width * getattr(voxel, section.along) / 1000, depth * voxel.z / 1000


def screened_catalog(contents: Contents) -> pd.DataFrame:
    """Return the usable volumes, with the place of their layer maps where they have any."""
    places = ["_pack", "_pack_bytes", "_arrays"]
    maps = contents.finished(SCREEN).reindex(columns=places)
    return contents.usable.drop(columns=places, errors="ignore").join(maps)


def view_volumes(
    store: Store, catalog: pd.DataFrame, whole: Iterable[str]
) -> Iterator[tuple[str, VolumeView | ScanError]]:
    """Yield a view of each volume, holding a few slabs at a time.

    Only those named in `whole` are read to the end, which their prints need.
    """
    scanner, whole = stored_scanner(store), set(whole)
    catalog = catalog.sort_values("_pack", na_position="last")
    volumes = list(stored_scans(catalog))
    maps = read_packed(store, list(map(packed_in, each_row(catalog))))
    for volume, read_maps in zip(volumes, maps, strict=False):
        try:
            yield volume.scan, _view(store, volume, scanner, read_maps, volume.scan in whole)
        except ScanError as error:
            yield volume.scan, error


def telling_rows(count: int, maps: Arrays) -> list[int]:
    """Choose B-scans that are evenly spread, at the centres of columns, one at least on skin."""
    with_skin = np.flatnonzero(np.isfinite(maps.get("outer_depth", np.empty((0, 0)))).any(axis=1))
    rows = np.linspace(0, count - 1, 2 * BSCANS + 1)[1::2].astype(int)
    if len(with_skin) and not np.isin(rows // SIDE, with_skin).any():
        middle = with_skin[len(with_skin) // 2] * SIDE
        rows[np.abs(rows - middle).argmin()] = middle
    return sorted({min(int(row) // SIDE * SIDE + SIDE // 2, count - 1) for row in rows})


def _view(
    store: Store,
    volume: StoredVolume,
    profile: Scanner | None,
    read_maps: Callable[[], Arrays],
    whole: bool,
) -> VolumeView:
    notes = (
        [] if read_maps is not dict else ["Layers, prints and motion come with `fsdist screen`."]
    )
    try:
        maps = read_maps()
    except DamagedData as error:
        maps, notes = {}, [f"Its layer maps are damaged: {error}. Run `fsdist verify`."]
    try:
        scanner = scanner_for(volume.shape, profile)
    except ScanError:
        scanner = None
    has_skin = "outer_depth" in maps and bool(np.isfinite(maps["outer_depth"]).any())
    if maps and not has_skin:
        notes.append("No skin was found, so there are no layers and no prints.")
    if has_skin and not whole:
        notes.append("Its prints need the whole volume to be read, which `fsdist show` does.")

    rows, column = telling_rows(volume.shape[0], maps), _middle_column(volume.shape[1], maps)
    guide = None
    if has_skin and whole and scanner:
        guide = make_guide(maps["outer_depth"], maps["inner_depth"], scanner)
    bscans: dict[int, np.ndarray] = {}
    across, samples = [], []
    for first, slab in _grey_slabs(store, volume, scanner, None if whole else rows):
        bscans |= {y: slab[y - first].copy() for y in rows if first <= y < first + len(slab)}
        across.append(slab[:, column].copy())
        if guide and scanner:
            samples.append(sample_slab(slab, first, guide, scanner))

    sections = [_section("y", y, bscan, maps) for y, bscan in bscans.items()]
    if whole:
        sections.append(_section("x", column, np.concatenate(across), maps))
    extraction = None
    if samples and scanner:
        extraction = finish_extraction(join_samples(samples), volume.shape, scanner)
    motion = maps["motion"].copy() if has_skin and np.isfinite(maps["motion"]).any() else None
    return VolumeView(volume.shape, scanner, _stretched(sections), extraction, motion, notes)


def _middle_column(count: int, maps: Arrays) -> int:
    columns = np.nonzero(np.isfinite(maps.get("outer_depth", np.empty((0, 0)))))[1]
    return int(np.median(columns)) * SIDE + SIDE // 2 if len(columns) else count // 2


def _grey_slabs(
    store: Store, volume: StoredVolume, scanner: Scanner | None, rows: list[int] | None
) -> Iterator[tuple[int, np.ndarray]]:
    """Yield the slabs that hold `rows`, or all, each with its first row."""
    for some in [range(row, row + 1) for row in rows] if rows else [range(volume.shape[0])]:
        for first, slab in read_slabs(store, volume, some):
            yield (
                first,
                to_grey(slab, grey_scale(slab, scanner.intensity_range if scanner else None)),
            )


def _section(fixed: str, at: int, ascans: np.ndarray, maps: Arrays) -> Section:
    if "outer_depth" not in maps or not maps["outer_depth"].size:
        return Section(fixed, at, ascans.T, {})
    cuts = {name: maps[name].take(at // SIDE, "yx".index(fixed), mode="clip") for name in LAYERS}
    for layer in ("outer", "inner"):  # the fits go on past the skin, to the end of their tile
        cuts[f"{layer}_surface"][np.isnan(cuts[f"{layer}_depth"])] = np.nan
    return Section(fixed, at, ascans.T, cuts)


def _stretched(sections: list[Section]) -> list[Section]:
    """Give all sections of a scan one grey scale, from its background to its brightest skin."""
    counts = sum(np.bincount(section.image.ravel(), minlength=256) for section in sections)
    low, high = np.searchsorted(np.cumsum(counts), np.multiply([0.1, 0.998], np.sum(counts)))
    ends = [low, max(high, low + _LEAST_CONTRAST)]
    levels = 255 * np.interp(np.arange(256), ends, [0, 1]) ** _GAMMA
    return [each._replace(image=levels.astype(np.uint8)[each.image]) for each in sections]
