"""A first look at a new scanner's files, and a draft of its profile."""

from collections.abc import Sequence
from os import PathLike

from fsdist.drawing.destination import checked_destination
from fsdist.drawing.scans import section_panel, with_contrast
from fsdist.drawing.sheets import sheet_png
from fsdist.errors import FsdistError, ScanError
from fsdist.jobs.inspection.findings import Inspection, agreeing, summed_up
from fsdist.jobs.inspection.looking import Look, look_at
from fsdist.locations import Location, absolute, write_file
from fsdist.oct.layers.ascans import SIDE
from fsdist.oct.layers.intensity import grey_scale, to_grey
from fsdist.profile.layout import FileLayout
from fsdist.profile.scanner import Scanner, load_layout
from fsdist.readers.volumes.samples import Candidate, candidates

_SCANS = 3
_ENOUGH_BYTES = 64 * 2**20  # once skin has been seen; so a large scan is looked at alone
_MOST_BYTES = 256 * 2**20


def inspect(
    source: Location,
    *,
    scanner: Scanner | Location | None = None,
    profile: Location | None = None,
    picture: Location | None = None,
) -> Inspection:
    """Look at a few of a scanner's files, and draft the profile under which they show a finger.

    It needs no store and no cluster, and reads only a little of a large source.

    Parameters
    ----------
    source : str or path
        What `ingest_oct` takes, or a single B-scan.
    scanner : str, path or Scanner, optional
        A profile to start from and correct. Raw files need one.
    profile : str or path, optional
        The TOML file to write the draft to. It may replace `scanner` or an earlier draft.
    picture : str or path, optional
        The PNG file to draw the layers in.

    Returns
    -------
    Inspection
        The drafted profile as `scanner`, with the `facts`, `guesses` and `doubts` behind it.

    Examples
    --------
    >>> volume, _ = fsdist.simulate_volume(1, shape=(60, 120, 512))
    >>> np.save("scan.npy", 255 - volume[:, :, ::-1])
    >>> found = fsdist.inspect("scan.npy", profile="scanner.toml")
    >>> found.scanner.flip, found.scanner.invert
    (('z',), True)
    """
    picture_url = picture and checked_destination(picture, (".png",))
    profile_url = profile and absolute(profile)
    corrects_in_place = isinstance(scanner, str | PathLike) and profile_url == absolute(scanner)
    if profile and not corrects_in_place:
        checked_destination(profile, (".toml",))
    layout = FileLayout() if scanner is None else load_layout(scanner)
    volumes, bscans = candidates(source, layout)
    looks, faults = _looks(volumes, layout, scanner)
    if not looks:
        looks, more_faults = _looks(bscans, layout, scanner)
        if not looks:
            raise FsdistError((faults + more_faults)[0])
        # Of a lone B-scan it is no news that it holds no volume.
        faults = faults if len(bscans) > 1 else []
    found = summed_up(looks, layout, faults)
    if profile_url:
        write_file(profile_url, found.toml.encode())
    if picture_url:
        write_file(picture_url, _picture(agreeing(looks), found))
    return found


def _looks(
    inputs: Sequence[Candidate], layout: FileLayout, scanner: Scanner | Location | None
) -> tuple[list[Look], list[str]]:
    """Look until a few scans have shown skin. Also return the faults of those that failed."""
    looks: list[Look] = []
    faults = []
    for candidate in inputs:
        try:
            looks.append(look_at(candidate, layout, scanner))
        except ScanError as error:
            faults.append(f"{candidate.input.scan}: {error}")
        with_skin = sum(look.shows_skin for look in looks)
        read = sum(look.bytes_read for look in looks)
        if with_skin >= _SCANS or read > (_ENOUGH_BYTES if with_skin else _MOST_BYTES):
            break
    return looks, faults


def _picture(looks: Sequence[Look], found: Inspection) -> bytes:
    rows = []
    for look in looks:
        skin, voxel = look.survey.skin, look.survey.skin.scanner.voxel_um
        outer, inner = skin.depths
        grey = to_grey(skin.bands, grey_scale(skin.bands))
        bands = sorted({0, len(outer) - 1})
        images = with_contrast([grey[SIDE * band + 1] for band in bands])
        rows.append(
            [
                section_panel(
                    image,
                    {"outer_depth": outer[band], "inner_depth": inner[band]},
                    look.scan,
                    voxel_um=(voxel.x, voxel.z),
                    dead_zone_um=found.scanner.dead_zone_um,
                )
                for band, image in zip(bands, images, strict=True)
            ]
        )
    expected = "Air should be dark and on top, and the lines should follow the skin's two layers."
    return sheet_png("The scans under the drafted profile", [expected, *found.doubts], rows)
