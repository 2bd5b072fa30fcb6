"""Reading a scan that was ingested in place, and noticing that its files have changed."""

from collections.abc import Iterator

import numpy as np

from fsdist.errors import ScanError, SourceChanged
from fsdist.profile.layout import FileLayout
from fsdist.readers.discovery.listing import Input, stamp_now
from fsdist.readers.prints import read_prints
from fsdist.readers.volumes import open_volume
from fsdist.store.arrays.scans import Scan, Source
from fsdist.store.arrays.volumes import slab_rows
from fsdist.store.digests import bytes_of, content_hasher


class SourceReader:
    """A whole scan is held to its digest. A part, or a first reading, is held to its stamp."""

    def __init__(self, scan: Scan) -> None:
        source = scan.place
        assert isinstance(source, Source)
        self._scan, self._known = scan, source.digest
        self._input = Input.from_json(source.input)
        self._layout = FileLayout.model_validate_json(source.layout)
        self._digest: str | None = None

    def digest(self) -> str | None:
        """Return the digest of the content, if this was the first reading of all of it."""
        return None if self._known else self._digest

    def seeks(self) -> bool:
        """Say whether part of a volume costs less to read than all of it."""
        self._require_stamp()
        with open_volume(self._input, self._layout) as volume:
            return volume.seeks

    def slabs(self, rows: range) -> Iterator[tuple[int, np.ndarray]]:
        scan = self._scan
        is_whole = len(rows) == scan.shape[0] or len(scan.shape) == 2
        hasher, first = content_hasher(scan.shape, scan.dtype), 0 if is_whole else rows.start
        if not is_whole:
            self._require_stamp()
        try:
            for slab in self._read(rows):
                if is_whole:
                    hasher.update(bytes_of(slab))
                yield first, slab
                first += len(slab)
        except ScanError:
            self._require_stamp()  # the likelier cause
            raise
        if not (is_whole and self._known):
            self._require_stamp()
        elif hasher.hexdigest() != self._known:
            raise self._changed()
        self._digest = hasher.hexdigest() if is_whole else None

    def _read(self, rows: range) -> Iterator[np.ndarray]:
        scan = self._scan
        if len(scan.shape) == 2:
            (image,) = read_prints([self._input])
            if isinstance(image, ScanError):
                raise image
            if image.pixels.shape != scan.shape:
                raise self._changed()
            yield image.pixels
            return
        with open_volume(self._input, self._layout) as volume:
            if (volume.shape, volume.dtype.name) != (scan.shape, scan.dtype):
                raise self._changed()
            yield from volume.slabs(slab_rows(scan.shape, scan.dtype), rows.start, rows.stop)

    def _require_stamp(self) -> None:
        stamp = stamp_now(self._input, self._layout)
        if stamp is None:
            raise SourceChanged(
                f"its source {self._input.url} is gone. If it has moved, ingest it from there "
                "with --in-place. On a cluster, every worker must see it."
            )
        if stamp != self._input.stamp:
            raise self._changed()

    def _changed(self) -> SourceChanged:
        return SourceChanged(f"its source {self._input.url} has changed. Ingest it again.")
