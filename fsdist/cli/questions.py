"""Commands that take answers out of a store."""

import json
import math
import sys
from typing import TYPE_CHECKING, Annotated

import typer

import fsdist
from fsdist.cli.options import StoreArgument, WhereOption
from fsdist.cli.output import print_table, remark
from fsdist.errors import FsdistError

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()


@app.command()
def query(
    store: StoreArgument,
    sql: Annotated[
        str, typer.Argument(metavar="SQL", help='Such as "SELECT scan FROM scans WHERE accepted".')
    ],
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV, with every digit.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list of rows.")] = False,
) -> None:
    """Ask the table `scans` a question in SQL. "DESCRIBE scans" lists its columns."""
    if as_csv and as_json:
        raise FsdistError("Choose one of --csv and --json.")
    answer = fsdist.query(store, sql)
    if as_csv:
        from fsdist.spreadsheets import write_csv

        write_csv(answer, sys.stdout.buffer)
    elif as_json:
        encode = json.JSONEncoder(default=str).encode
        names = list(answer.columns)
        rows = (encode(dict(zip(names, row, strict=True))) for row in _rows(answer))
        print("[" + ",\n ".join(rows) + "]")
    else:
        print_table(list(answer.columns), _rows(answer))


def _rows(table: "pd.DataFrame") -> "zip[tuple[object, ...]]":
    """Return rows of Python's own values, with None for what is missing or infinite."""
    columns = (
        column.mask(column.abs() == math.inf) if column.dtype.kind == "f" else column
        for _, column in table.items()
    )
    return zip(*(c.to_numpy(object, na_value=None).tolist() for c in columns), strict=True)


@app.command()
def export(
    store: StoreArgument,
    file: Annotated[str, typer.Argument(metavar="FILE", help="A .csv, .parquet, .nc or .zarr.")],
    where: WhereOption = None,
    maps: Annotated[bool, typer.Option("--maps", help="Add the maps (.nc, .zarr).")] = False,
    scan: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Write this volume, as .ome.tif or .ome.zarr."),
    ] = None,
    array: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="With --scan: voxels, flattened, tissue, outer_depth, inner_depth or skin_mask.",
        ),
    ] = "voxels",
) -> None:
    """Write the table of results, or one volume, to a file that opens without fsdist."""
    if (where or maps) if scan is not None else array != "voxels":
        raise FsdistError("--scan and --array are for a volume, --where and --maps for the table.")
    if scan is not None:
        fsdist.export_volume(store, scan, file, array=array)
        remark(f"Wrote {scan} to {file}.")
        return
    count = fsdist.export(store, file, where=where, maps=maps)
    remark(f"Wrote {count:,} {'scan' if count == 1 else 'scans'} to {file}.")
