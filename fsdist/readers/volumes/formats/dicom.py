"""DICOM volumes: one file of many frames, or a series of files with one frame each."""

import io
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from fsdist.errors import ScanError
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.numbering import numbering_problem
from fsdist.readers.files import blaming, fetch_images
from fsdist.readers.images.dicom import Frames
from fsdist.readers.storage.base import File, Storage
from fsdist.readers.volumes.arrays import choose_array
from fsdist.readers.volumes.geometry import in_um, with_coordinates, with_sizes
from fsdist.readers.volumes.planes import Planes, image_planes

# In a file of many frames, each fact lies in one of these groups.
_GROUPS = (
    "FrameContentSequence",
    "PlanePositionSequence",
    "PlaneOrientationSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
)


class _Frame(NamedTuple):
    """`place` is an index in the file or among the files. `headers` go from near to far."""

    place: int
    name: str
    headers: list[Any]

    def fact(self, keyword: str, default: Any = None) -> Any:
        values = (header.get(keyword) for header in self.headers)
        return next((value for value in values if value not in (None, "")), default)


@contextmanager
def open_planes(file: BinaryIO, layout: FileLayout) -> Iterator[Planes]:
    content = Frames(file)
    if content.count < 2:
        raise ScanError(
            "it holds one frame, not a volume. Ingest the folder that holds its whole series."
        )
    header = content.header
    shared = [*_groups(header.get("SharedFunctionalGroupsSequence"), 0), header]
    own = header.get("PerFrameFunctionalGroupsSequence")
    frames = [
        _Frame(place, f"frame {place + 1}", _groups(own, place) + shared)
        for place in range(content.count)
    ]
    planes = _volume(frames, lambda places: content.read(file, places, layout.colour), layout)
    yield planes._replace(seeks=content.seeks)


def series_planes(storage: Storage, url: str, files: list[File], layout: FileLayout) -> Planes:
    def each(places: Any, act: Callable[[int, BinaryIO], Any]) -> Iterator[Any]:
        wanted = ((url + files[place].name, files[place].size) for place in places)
        for place, content in zip(places, fetch_images(storage, wanted), strict=True):
            with blaming(url + files[place].name):
                result = act(place, io.BytesIO(content()))
            yield result

    def described(place: int, file: BinaryIO) -> tuple[Frames, _Frame]:
        content = Frames(file)
        if content.count > 1:
            raise ScanError("it holds a whole volume. Move it out of this series' folder.")
        header = content.header
        groups = (f"{kind}FunctionalGroupsSequence" for kind in ("PerFrame", "Shared"))
        nested = [group for keyword in groups for group in _groups(header.get(keyword), 0)]
        return content, _Frame(place, files[place].name, [*nested, header])

    contents, frames = zip(*each(range(len(files)), described), strict=True)

    def decoded(place: int, file: BinaryIO) -> np.ndarray:
        return next(contents[place].read(file, [0], layout.colour))

    planes = _volume(list(frames), lambda places: each(places, decoded), layout)
    return planes._replace(seeks=False)  # all the headers are read to open it


def _groups(sequence: Any, index: int) -> list[Any]:
    if not sequence or index >= len(sequence):
        return []
    return [sequence[index][name][0] for name in _GROUPS if sequence[index].get(name)]


def _volume(
    frames: list[_Frame], read: Callable[[list[int]], Iterator[np.ndarray]], layout: FileLayout
) -> Planes:
    frames, positions_mm = _in_order(_one_stack(frames, layout))
    scales = [(f.fact("RescaleSlope", 1), f.fact("RescaleIntercept", 0)) for f in frames]
    scaled_apart = len(set(scales)) > 1

    def images(wanted: range) -> Iterator[tuple[str, np.ndarray]]:
        pixels = read([frames[index].place for index in wanted])
        for index, image in zip(wanted, pixels, strict=False):
            slope, intercept = map(np.float32, scales[index])
            yield frames[index].name, image * slope + intercept if scaled_apart else image

    planes = image_planes(len(frames), images, layout.axes)
    first = frames[0]
    placed = with_coordinates(planes, planes.axes[0], [(positions_mm, "mm")])
    stated = first.fact("SpacingBetweenSlices") or first.fact("SliceThickness")
    between = placed.voxel_um.get(planes.axes[0]) or in_um(stated, "mm")
    within = np.resize(first.fact("PixelSpacing", 0), 2)
    return with_sizes(planes, planes.axes, [between, *(in_um(size, "mm") for size in within)])


def _one_stack(frames: list[_Frame], layout: FileLayout) -> list[_Frame]:
    """Choose among series, stacks and time points, as among the arrays of another format."""
    keywords = ("SeriesInstanceUID", "StackID", "TemporalPositionIndex")
    found = defaultdict(list)
    for frame in frames:
        found[tuple(map(frame.fact, keywords))].append(frame)
    if len(found) == 1:
        return frames
    stacks: dict[str, list[_Frame]] = {}
    for number, key in enumerate(sorted(found, key=lambda key: _rank(found[key][0])), 1):
        stacks[str(number)] = found[key]
    shapes = {
        name: (len(stack), stack[0].fact("Rows"), stack[0].fact("Columns"))
        for name, stack in stacks.items()
    }
    return stacks[choose_array(shapes, layout)]


def _rank(frame: _Frame) -> tuple:
    numbers = (int(frame.fact(key, 0)) for key in ("SeriesNumber", "TemporalPositionIndex"))
    return *numbers, str(frame.fact("StackID")).zfill(16), str(frame.fact("SeriesInstanceUID"))


def _in_order(frames: list[_Frame]) -> tuple[list[_Frame], list[float]]:
    """Sort by position in space, in the direction of the frames' numbers, or else by those."""
    keyword = "InStackPositionNumber"
    if any(frame.fact(keyword) is None for frame in frames):
        keyword = "InstanceNumber"
    in_one_file = frames[0].headers[-1] is frames[-1].headers[-1]
    numbers = [frame.fact(keyword) for frame in frames]
    if keyword == "InstanceNumber" and in_one_file:
        numbers = [frame.place for frame in frames]
    is_numbered = None not in numbers
    if is_numbered:
        numbers, frames = map(list, zip(*sorted(zip(numbers, frames, strict=True)), strict=True))
    positions = _along_the_stack(frames)
    if positions is None:
        if not is_numbered:
            raise ScanError("its files state neither a position nor an InstanceNumber.")
        named = [(Decimal(int(n)), frame.name) for n, frame in zip(numbers, frames, strict=True)]
        if problem := numbering_problem(named):
            raise ScanError(problem)
        return frames, []
    if len(np.unique(positions)) < len(frames):
        raise ScanError("it holds several frames at one position. Export each volume apart.")
    # Numbers that follow the positions give the direction. Shuffled ones leave that to the normal.
    order = np.argsort(-positions if (np.diff(positions) < 0).all() else positions)
    return [frames[index] for index in order], positions[order].tolist()


def _along_the_stack(frames: list[_Frame]) -> np.ndarray | None:
    corners = [frame.fact("ImagePositionPatient") for frame in frames]
    if None in corners or not (spread := np.ptp(np.array(corners, float), axis=0)).any():
        return None
    cosines = np.array(frames[0].fact("ImageOrientationPatient", [0] * 6), float)
    normal = np.cross(cosines[:3], cosines[3:])
    if not np.ptp(np.array(corners, float) @ normal):
        normal = np.eye(3)[spread.argmax()]
    return np.array(corners, float) @ normal
