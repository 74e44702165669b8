"""Delimited text and workbooks as rows of cells."""

import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator

from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_TABLE_CELLS, MAX_TABLE_ROWS, MAX_TEXT_BYTES, require_at_most

Row = tuple[int, list[str]]  # Its line in the file, and its cells.
DELIMITERS = ",;\t| "
HEADER_SEARCH_ROWS = 50


def possible_headers(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each early line's number, a delimiter, and the cells that it would give."""
    filled = ((k, line) for k, line in enumerate(lines, start=1) if line.strip(DELIMITERS))
    # Some programs comment their header out, but a plain header wins over a comment.
    early = sorted(itertools.islice(filled, HEADER_SEARCH_ROWS), key=lambda x: x[1].startswith("#"))
    for number, line in early:
        for delimiter in DELIMITERS:
            if delimiter in line:
                ((_, cells),) = text_rows([line[:10_000].lstrip("#")], 0, delimiter, strict=False)
                yield number, delimiter, cells


def text_rows(
    lines: list[str], start: int, delimiter: str, *, strict: bool = True
) -> Iterator[Row]:
    """Yield the rows after the first `start` lines."""
    # A comment may hold a quotation mark that would otherwise swallow the rows after it.
    kept = (line.strip(" ") for line in itertools.islice(lines, start, None))
    stream = ("\n" if line.startswith("# ") else f"{line}\n" for line in kept)
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=strict)
    ended = start
    try:
        for cells in reader:
            line, ended = ended + 1, start + reader.line_num
            yield line, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"line {ended + 1}: its quotation marks are out of place ({error})"
        ) from None


def read_sheets(data: bytes) -> dict[str, list[Row]]:
    """Return the filled rows of each sheet of an .xlsx workbook."""
    import openpyxl  # Slow to import, and seldom needed. It parses XML through defusedxml.

    sheets: dict[str, list[Row]] = {}
    cells = 0
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        require_at_most(unpacked, MAX_TEXT_BYTES, "bytes, unpacked,")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            for sheet in book.worksheets:
                sheet.reset_dimensions()  # Some programs misstate them.
                rows = sheets[sheet.title] = []
                for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
                    cells += len(values) + 1
                    require_at_most(cells, MAX_TABLE_CELLS, "or more cells")
                    if any(value is not None for value in values):
                        rows.append((line, ["" if v is None else str(v).strip() for v in values]))
                        require_at_most(len(rows) - 1, MAX_TABLE_ROWS, "or more rows")
    except InputError:
        raise
    except Exception as error:  # openpyxl lets every kind of error out of a damaged file.
        raise InputError(f"this is not a readable .xlsx workbook ({error})") from None
    return sheets
