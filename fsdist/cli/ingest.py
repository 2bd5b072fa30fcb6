"""Commands that bring files into a store."""

from typing import Annotated, Any

import typer

import fsdist
from fsdist.cli.options import (
    JsonOption,
    ListOption,
    ScannerOption,
    StoreArgument,
    WhereOption,
    runs_jobs,
)
from fsdist.cli.summaries import conclude

app = typer.Typer(help="Bring OCT volumes or prints into a store.", no_args_is_help=True)

Source = Annotated[
    str, typer.Argument(metavar="SOURCE", help="A folder, archive, file or s3:// URL.")
]
Metadata = Annotated[
    str | None, typer.Option(metavar="FILE", help="A CSV, TSV, xlsx or Parquet table of scans.")
]
Prefix = Annotated[str, typer.Option(metavar="TEXT", help="A folder to put before each name.")]
InPlace = Annotated[bool, typer.Option("--in-place", help="Copy nothing: jobs read the source.")]
Replace = Annotated[
    bool, typer.Option("--replace", help="Let a different scan take a stored one's place.")
]
Restore = Annotated[bool, typer.Option("--restore", help="Bring back scans that were removed.")]


@app.command("oct")
@runs_jobs
def volumes(
    source: Source,
    store: StoreArgument,
    scanner: ScannerOption = None,
    metadata: Metadata = None,
    prefix: Prefix = "",
    in_place: InPlace = False,
    replace: Replace = False,
    restore: Restore = False,
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Store OCT volumes: B-scans, TIFF, .npy, .mat, HDF5, DICOM, NIfTI, NRRD, zarr or raw."""
    summary = fsdist.ingest_oct(
        source,
        store,
        scanner=scanner,
        metadata=metadata,
        prefix=prefix,
        in_place=in_place,
        replace=replace,
        restore=restore,
        where=where,
        **run,
    )
    conclude(summary, as_json, list_all)


@app.command()
@runs_jobs
def prints(
    source: Source,
    store: StoreArgument,
    ppi: Annotated[float | None, typer.Option(metavar="N", help="The sensor's resolution.")] = None,
    metadata: Metadata = None,
    pattern: Annotated[
        str | None, typer.Option(help='Fields in file names, such as "{subject}_{finger}_{n}".')
    ] = None,
    prefix: Prefix = "",
    in_place: InPlace = False,
    replace: Replace = False,
    restore: Restore = False,
    where: WhereOption = None,
    list_all: ListOption = False,
    as_json: JsonOption = False,
    *,
    run: Any,
) -> None:
    """Store fingerprint images: PNG, BMP, TIFF, JPEG, JPEG 2000 or WSQ."""
    summary = fsdist.ingest_prints(
        source,
        store,
        ppi=ppi,
        metadata=metadata,
        pattern=pattern,
        prefix=prefix,
        in_place=in_place,
        replace=replace,
        restore=restore,
        where=where,
        **run,
    )
    conclude(summary, as_json, list_all)
