"""A batch's manifest: a table with a row for each job."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from foldlink.core.errors import InputError
from foldlink.core.limits import MAX_BATCH_ENTRIES, require_at_most
from foldlink.formats.files import ZIP_MAGIC, InputFile
from foldlink.formats.tables.grids import (
    HEADER_SEARCH_ROWS,
    Row,
    possible_headers,
    read_sheets,
    text_rows,
)

COLUMNS = (
    *("name", "inputs", "sequence", "crosslinks", "sequences", "linker"),
    *("copies", "symmetry", "effort", "models", "seed"),
)
_ALIASES = {"id": "name", "input": "inputs"}


class Manifest(NamedTuple):
    # Each row's line, and its filled cells by column. Cells past the header's end are under "".
    rows: list[tuple[int, dict[str, str]]]
    ignored: list[str]


def read_manifest(file: InputFile) -> Manifest:
    with file.reading():
        for header, rows in _tables(file):
            columns = list(map(_column, header))
            if {"inputs", "sequence"} & set(columns) and len(set(columns) & set(COLUMNS)) > 1:
                return _read(header, columns, rows)
            if len(columns) == 1 and columns[0] in ("inputs", "sequence"):
                return _read(header, columns, rows)
        raise InputError(
            "this is not FASTA, an alignment, or a manifest: no header has the column name, "
            "together with inputs or sequence"
        )


def _tables(file: InputFile) -> Iterator[tuple[list[str], Iterable[Row]]]:
    """Yield each line that may be the header, with the rows below it."""
    if file.data.startswith(ZIP_MAGIC):
        for rows in read_sheets(file.data).values():
            for k, (_, cells) in enumerate(rows[:HEADER_SEARCH_ROWS]):
                yield cells, rows[k + 1 :]
        return
    lines = file.text.split("\n")
    for number, delimiter, cells in possible_headers(lines):
        if delimiter != " ":
            yield cells, text_rows(lines, number, delimiter)
    for number, line in enumerate(lines[:HEADER_SEARCH_ROWS], start=1):
        yield [line.strip()], text_rows(lines, number, ",")


def _column(cell: str) -> str:
    word = re.sub(r"[\s_]*\d+$", "", cell.strip().lower())  # As in input1 and input2.
    word = word if word in ("input", "inputs") else cell.strip().lower()
    return _ALIASES.get(word, word)


def _read(header: list[str], columns: list[str], rows: Iterable[Row]) -> Manifest:
    for column in set(COLUMNS) - {"inputs"}:
        if columns.count(column) > 1:
            raise InputError(f"two columns of the header mean {column!r}")
    found = []
    for line, cells in rows:
        if not any(cells) or cells[0].startswith("#") or cells == header:
            continue
        row = {"": "".join(cells[len(columns) :])}
        for column, cell in zip(columns, cells, strict=False):
            if column in COLUMNS and cell:
                row[column] = f"{row[column]};{cell}" if column in row else cell
        found.append((line, {column: cell for column, cell in row.items() if cell}))
        require_at_most(len(found), MAX_BATCH_ENTRIES, "or more rows")
    if not found:
        raise InputError("the manifest has a header but no rows")
    pairs = zip(header, columns, strict=True)
    return Manifest(found, [cell for cell, column in pairs if cell and column not in COLUMNS])
