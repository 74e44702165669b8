"""Telling a crosslink table's format from its content."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from foldlink.core.crosslinks import Table
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_TABLE_ROWS, MAX_TEXT_BYTES, require_at_most
from foldlink.formats.files import ZIP_MAGIC, InputFile
from foldlink.formats.tables import grids
from foldlink.formats.tables.dialects import SITES
from foldlink.formats.tables.haddock import ASSIGN, read_haddock
from foldlink.formats.tables.headerless import read_headerless
from foldlink.formats.tables.mzidentml import read_mzidentml
from foldlink.formats.tables.tabular import Layout, read_rows, recognize, unread_columns

_OLD_EXCEL_MAGIC = b"\xd0\xcf\x11\xe0"


def read_crosslinks(file: InputFile, columns: Mapping[str, str] | None = None) -> Table:
    """Read a table of any known format. `columns` gives the headers of some roles."""
    with file.reading():
        data, chosen = file.unpack(MAX_TEXT_BYTES), columns or {}
        if data.startswith(_OLD_EXCEL_MAGIC):
            raise InputError("this is an Excel 97-2003 workbook; save it as .xlsx or CSV")
        if data.startswith(ZIP_MAGIC):
            table = _read_workbook(data, chosen)
        elif re.match(rb"(\xef\xbb\xbf)?\s*<(\?xml|!DOCTYPE|MzIdentML)", data):
            table = read_mzidentml(data)
        else:
            table = _read_text(file.text, chosen)
        if table is None:
            wanted = ", ".join(map(repr, chosen.values())) + " with " if chosen else ""
            raise InputError(
                f"no header row names the columns {wanted}{', '.join(SITES)}, and it is in no "
                "other known format. Name its columns with --column, as in --column protein1=HEADER"
            )
        if not table.rows:
            raise InputError("the table has a header but no rows")
        return table


def _read_text(text: str, chosen: Mapping[str, str]) -> Table | None:
    if ASSIGN.search(text):
        return read_haddock(text)
    require_at_most(text.count("\n") - 1, MAX_TABLE_ROWS, "rows")
    lines = text.split("\n")
    for number, delimiter, header in grids.possible_headers(lines):
        with blame(f"line {number}"):
            layout = recognize(header, chosen)
        if layout:
            return _to_table(layout, grids.text_rows(lines, number, delimiter))
    return None if chosen else read_headerless(lines)


def _read_workbook(data: bytes, chosen: Mapping[str, str]) -> Table | None:
    sheets, headed = grids.read_sheets(data), {}
    for name, rows in sheets.items():
        for start, (_, cells) in enumerate(rows[: grids.HEADER_SEARCH_ROWS], start=1):
            with blame(f"sheet {name!r}"):
                layout = recognize(cells, chosen)
            if layout:
                headed[name] = layout, rows[start:]
                break
    if not headed:
        lines = dict(next(filter(None, sheets.values()), []))
        text = [" ".join(lines.get(k, [])) for k in range(1, max(lines, default=0) + 1)]
        return None if chosen else read_headerless(text)
    first, *others = headed
    with blame(f"sheet {first!r}"):
        table = _to_table(*headed[first])
    notice = f"Only sheet {first!r} is read, not {', '.join(map(repr, others))}."
    return replace(table, notices=(*table.notices, notice)) if others else table


def _to_table(layout: Layout, rows: Iterable[grids.Row]) -> Table:
    return Table(
        format=layout.dialect.name,
        rows=read_rows(layout, rows),
        lower_is_better=layout.dialect.lower_is_better,
        notices=tuple(unread_columns(layout)),
    )
