"""Delimited text as rows of cells."""

import csv
import itertools
import re
from collections.abc import Iterator

from foldlink.core.errors import InputError

Row = tuple[int, list[str]]  # Its line in the file, and its cells.
DELIMITERS = ",;\t| "
HEADER_SEARCH_ROWS = 50
CODE_FENCE = "```"  # It comes along when a table is copied from Markdown.


def is_total(cells: list[str]) -> bool:
    """Say whether a row is a spreadsheet's sum of those above: a label, and then only numbers."""
    label, *others = filter(None, cells)
    return label.lower().rstrip(":") in ("total", "sum") and not any(
        re.search("[A-DF-Za-df-z]", cell) for cell in others
    )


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
    """Yield the rows after the first `start` lines.

    Raises:
        InputError: With `strict`, if quotation marks are out of place.
    """
    # A comment may hold a quotation mark that would otherwise swallow the rows after it.
    kept = (line.strip(" ") for line in itertools.islice(lines, start, None))
    stream = ("\n" if line.startswith(("# ", CODE_FENCE)) else f"{line}\n" for line in kept)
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
