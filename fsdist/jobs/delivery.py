"""Extracted prints on their way from an OCT store to a print store, or to PNG files."""

import io
import json
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import pandas as pd
from dask.delayed import Delayed
from PIL import Image

from fsdist.errors import DamagedData, FsdistError, ScanError
from fsdist.jobs.ingest.intake import Arrival, Intake
from fsdist.jobs.ingest.prints import print_row
from fsdist.locations import Location, absolute, write_file
from fsdist.oct.extraction.prints import PPI
from fsdist.readers.discovery.listing import Input, Listing
from fsdist.runtime.runs import Run
from fsdist.runtime.summary import Summary
from fsdist.runtime.tasks import attempt, task
from fsdist.store.contents import INGEST
from fsdist.store.digests import digest_of, scan_key
from fsdist.store.folder import Store
from fsdist.store.metadata import Description
from fsdist.store.packs import PACK_BYTES, Packed, Row, pack_arrays
from fsdist.store.removal import erase
from fsdist.store.scans import Arrays, each_row, read_arrays, read_packed

LAYERS = ("outer", "inner")
_FILES_AT_ONCE = 16


def deliver_prints(
    run: Run, volumes: Store, rows: pd.DataFrame, bare: pd.Index, target: Store, restore: bool
) -> Summary:
    """Bring `target` up to date with `rows` of the extract step. `bare` volumes show no skin."""
    withdrawn = _withdraw(run, volumes, bare, target)
    places, inputs = {}, []
    rows = rows.sort_values("_pack", kind="stable")
    for row in each_row(rows):
        place = places[row["scan"]] = Packed.of(row)
        stamp = digest_of(row["_input"], row["_settings"])
        size = _print_bytes(place)
        inputs += [Input(f"{layer}/{row['scan']}", volumes.url, size, stamp) for layer in LAYERS]

    def graph(batch: list[Arrival]) -> Delayed:
        own = [places[_volume_of(arrival.scan)] for arrival in batch]
        return task(target, _store_prints, volumes, batch, own)()

    unlimited = run.with_options(limit=None)  # it counts volumes, and has done so
    summary = Intake(
        unlimited, target, Listing(volumes.identity(), inputs, [], whole=False), {}, restore
    ).take_in(
        graph,
        Description(_metadata(run, volumes, rows.index)),
        memory=lambda _: 4 * PACK_BYTES,
        batch_scans=1024,
        batch_bytes=PACK_BYTES,
        may_run_here=True,
    )
    if withdrawn:
        summary.lists["Prints removed, as their volumes were"] = withdrawn
    return summary


def save_pngs(volumes: Store, rows: pd.DataFrame, folder: Location) -> None:
    """Write the prints of `rows` as LAYER/SCAN.png, with their resolution in the header."""
    root = absolute(folder)

    def save(extracted: tuple[str, Arrays]) -> None:
        scan, arrays = extracted
        if ".." in scan.split("/"):
            raise FsdistError(f"The scan {scan} has a name that leads out of {folder}.")
        for layer in LAYERS:
            encoded = io.BytesIO()
            image = Image.fromarray(arrays[f"{layer}_print"])
            image.save(encoded, "PNG", dpi=(PPI, PPI), compress_level=1)
            write_file(f"{root}/{layer}/{scan}.png", encoded.getbuffer())

    extracted = read_arrays(volumes, rows)
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        while some := list(islice(extracted, 4 * _FILES_AT_ONCE)):
            list(pool.map(save, some))


def _withdraw(run: Run, volumes: Store, bare: pd.Index, target: Store) -> list[str]:
    """Erase the prints of removed volumes, and drop those of volumes that now show no skin."""
    contents = run.contents(target)
    stored = contents.ingested
    own = stored.index[stored["_source"] == digest_of(volumes.identity())].tolist()
    removed_keys = run.contents(volumes).removed_keys
    removed = [name for name in own if removed_keys and scan_key(_volume_of(name)) in removed_keys]
    if outdated := [name for name in own if _volume_of(name) in bare]:
        contents.records(INGEST).merge(lambda rows: rows.drop(outdated, errors="ignore"))
    if removed:
        erase(contents, removed)
    if removed or outdated:
        run.changed(target)
    return removed


def _metadata(run: Run, volumes: Store, scans: pd.Index) -> pd.DataFrame:
    """Give each print its volume's metadata and verdict."""
    verdicts = run.table(volumes).loc[scans, ["quality", "defect"]].add_prefix("volume_")
    shared = (
        run.contents(volumes).metadata.loc[scans].assign(**verdicts, volume=scans, ppi=1.0 * PPI)
    )
    return pd.concat(shared.assign(skin_layer=one).set_axis(f"{one}/" + scans) for one in LAYERS)


def _store_prints(
    target: Store, volumes: Store, batch: Sequence[Arrival], places: Sequence[Packed]
) -> list[Row]:
    def row(arrival: Arrival, read: Callable[[], Arrays]) -> Row:
        try:
            pixels = read()[f"{arrival.scan.partition('/')[0]}_print"]
        except DamagedData as error:  # an ingest, which is the usual cure, would not help
            raise ScanError(f"{error}. Run `fsdist verify` on {volumes.url}.") from None
        described = print_row(np.array(pixels), PPI)
        arrival.require_no_clash(described["_digest"])
        return described

    reads = zip(batch, read_packed(volumes, places), strict=True)
    return pack_arrays(target, INGEST, (attempt(one.scan, row, one, read) for one, read in reads))


def _volume_of(print_name: str) -> str:
    return print_name.partition("/")[2]


def _print_bytes(place: Packed) -> int:
    return math.prod(json.loads(place.arrays)["outer_print"][2])
