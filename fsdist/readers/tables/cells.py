"""The cells of a CSV, TSV or Excel file, as text."""

import csv
import datetime
import io
import zipfile
from collections.abc import Iterator

from fsdist.errors import FsdistError
from fsdist.readers.limits import MAX_SHEET_CELLS, MAX_TABLE_BYTES, MIB

Rows = Iterator[list[str]]

WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_DELIMITERS = "\t;,|"


def sheets(content: bytes) -> dict[str, list[Rows]]:
    """Return the ways to read each visible sheet. Text is one sheet, cut at each delimiter."""
    if content.startswith(WORKBOOK_STARTS):
        return {name: [rows] for name, rows in _visible_sheets(content)}
    text = _decoded(content)
    ways = ((io.StringIO(text, newline=""), delimiter) for delimiter in _DELIMITERS)
    return {
        "": [
            csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
            for lines, delimiter in ways
        ]
    }


def _decoded(content: bytes) -> str:
    from charset_normalizer import from_bytes

    # Only Unicode can be recognised for sure. Code pages are guessed wrongly from a few names.
    found = from_bytes(content, cp_isolation=["utf_8", "utf_16"], threshold=1).best()
    if found is None:
        raise FsdistError(
            "it is not a workbook, and its text encoding is not UTF-8 or UTF-16. Windows-1252, GBK "
            'and the like cannot be told apart. Save it as "CSV UTF-8", or as xlsx.'
        )
    return str(found)


def _visible_sheets(content: bytes) -> Iterator[tuple[str, Rows]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        _check_unpacked_size(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in workbook.sheets_metadata:
            if (about.visible, about.typ) != (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet):
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
            _check_extent(sheet.end)
            rows = sheet.to_python(skip_empty_area=False)
            # A subject in cells merged downwards belongs to each of their rows.
            for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
                for row in rows[top + 1 : bottom + 1]:
                    row[column : column + 1] = rows[top][column : column + 1]
            yield about.name, ([as_shown(cell) for cell in row] for row in rows)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise FsdistError(f"the workbook cannot be read ({error}). Save it again.") from None


def _check_unpacked_size(content: bytes) -> None:
    if content.startswith(b"PK"):
        parts = zipfile.ZipFile(io.BytesIO(content)).infolist()
        if sum(part.file_size for part in parts) > MAX_TABLE_BYTES:
            raise FsdistError(f"unpacked, it is past the limit of {MAX_TABLE_BYTES // MIB} MiB.")


def _check_extent(last_cell: tuple[int, int] | None) -> None:
    if last_cell and (last_cell[0] + 1) * (last_cell[1] + 1) > MAX_SHEET_CELLS:
        raise FsdistError(f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells.")


def as_shown(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime.datetime) and cell.time() == datetime.time():
        return str(cell.date())
    return str(cell)
