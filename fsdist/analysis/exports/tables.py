"""A store's table, and its maps, as a file of their own."""

import os

from fsdist.analysis.exports.destination import require_replaceable, staged
from fsdist.analysis.exports.formats import FORMATS
from fsdist.errors import FsdistError
from fsdist.locations import Location, absolute
from fsdist.store.folder import Store
from fsdist.store.views.contents import Contents
from fsdist.store.views.selection import select
from fsdist.store.views.table import table_of


def export(store: Location, file: Location, *, where: str | None = None, maps: bool = False) -> int:
    """Write the table of results to a file that opens without fsdist.

    Parameters
    ----------
    store : path or URL
        A store of either kind.
    file : path or URL
        It ends in .csv, .parquet, .nc or .zarr, and may replace an earlier export.
    where : str, optional
        An SQL condition that chooses the scans.
    maps : bool
        Add the maps, which .nc and .zarr can hold.

    Returns
    -------
    int
        How many scans were written.

    Examples
    --------
    >>> np.save("finger.npy", np.zeros((3, 3, 3)))
    >>> _ = fsdist.ingest_oct("finger.npy", "store")
    >>> fsdist.export("store", "results.csv")
    1
    """
    url = absolute(file)
    kind = FORMATS.get(os.path.splitext(url)[1].lower())
    if kind is None:
        raise FsdistError(f"{file} must end in one of {', '.join(FORMATS)}. A volume needs --scan.")
    if maps and not kind.holds_maps:
        raise FsdistError("A table cannot hold the layer maps. Export them to .nc or .zarr.")
    contents = Contents(Store.open(store))
    require_replaceable(contents.store, url, kind.is_export, kind.is_folder)
    table = select(table_of(contents), where)
    with staged(url) as path:
        kind.write(contents, table, maps, path)
    return len(table)
