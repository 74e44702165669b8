"""The plain crosslink table: protein1, residue1, protein2, residue2[, linker, max_distance]."""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator

from foldlink.core.crosslinks import Link, ResidueId, TableRow
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_TABLE_ROWS, require_at_most
from foldlink.formats.files import InputFile

REQUIRED = ("protein1", "residue1", "protein2", "residue2")
# Header cells are matched in lower case, without punctuation or a bracketed unit.
_HEADERS = {
    "protein1": r"(prot(ein)?|chain)[1a]",
    "residue1": r"res(idue)?[1a]",
    "protein2": r"(prot(ein)?|chain)[2b]",
    "residue2": r"res(idue)?[2b]",
    "linker": r"(cross)?linker|reagent",
    "max_distance": r"(max(imum)?(dist(ance)?|length)|upperbound)(in)?(a|a?ngstroms?|nm)?",
    "decoy": r"(is)?decoy",
}
_DELIMITERS = ",;\t| "
_HEADER_SEARCH_LINES = 50
_BLANKS = {"", "-", "na", "n/a", "#n/a", "nan", "none", "null"}
_FLAGS = dict.fromkeys(("true", "yes", "1", "+"), True) | dict.fromkeys(("false", "no", "0"), False)
_PLAUSIBLE_BOUNDS = (4.0, 200.0)  # Å. Neighbouring Cα atoms are 3.8 Å apart; 3.0 would mean nm.


def read_crosslinks(file: InputFile) -> list[TableRow]:
    with file.reading():
        require_at_most(file.text.count("\n") - 1, MAX_TABLE_ROWS, "rows")
        lines = file.text.split("\n")
        start, delimiter, header = _find_header(lines)
        columns = [_column(cell) for cell in header]
        rows = []
        for line, cells in _split(lines, start, delimiter):
            if not any(cells) or cells[: len(header)] == header:
                continue
            # A full row whose first column is the user's own may well start with "#1".
            numbered = not columns[0] and len(list(filter(None, cells))) > len(REQUIRED)
            if cells[0].startswith("#") and not numbered:
                continue
            with blame(f"line {line}"):
                if any(cells[len(header) :]):
                    raise InputError(f"it has {len(cells)} cells, but the header has {len(header)}")
                rows.append(_parse_row(line, dict(zip(columns, cells, strict=False))))
        if not rows:
            raise InputError("the table has a header but no rows")
        return rows


def _split(
    lines: list[str], start: int, delimiter: str, *, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the cells of each row from index `start` on."""
    stream = (f"{line.strip(' ')}\n" for line in itertools.islice(lines, start, None))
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


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """Return the index of the line after the header, the delimiter and the header's cells."""
    filled = ((index, line) for index, line in enumerate(lines) if line.strip(_DELIMITERS))
    for index, line in itertools.islice(filled, _HEADER_SEARCH_LINES):
        for delimiter in _DELIMITERS:
            _, cells = next(_split([line[:10_000].lstrip("#")], 0, delimiter, strict=False))
            columns = [column for column in map(_column, cells) if column]
            if set(REQUIRED) <= set(columns):
                if twice := [column for column in columns if columns.count(column) > 1]:
                    raise InputError(f"line {index + 1}: two columns both mean {twice[0]}")
                if any(_column(c) == "max_distance" and "nm" in c.lower() for c in cells):
                    raise InputError(f"line {index + 1}: give max_distance in Å, not in nm")
                return index + 1, delimiter, cells
    raise InputError(f"no header row names the columns {', '.join(REQUIRED)}")


def _column(cell: str) -> str:
    word = re.sub(r"[(\[].*|[^a-z0-9]", "", cell.lower())
    return next((name for name, pattern in _HEADERS.items() if re.fullmatch(pattern, word)), "")


def _parse_row(line: int, cells: dict[str, str]) -> TableRow:
    # "NA" can be a protein's name (neuraminidase), so only the other columns have blanks.
    values = {name: cell for name, cell in cells.items() if cell.lower() not in _BLANKS}
    protein1, protein2 = cells.get("protein1", ""), cells.get("protein2", "")
    if not protein1 or "residue1" not in values:
        raise InputError("protein1 or residue1 is empty")
    if "residue2" in values and not protein2:
        raise InputError("protein2 is empty, but residue2 is not")
    decoy = values.get("decoy", "no").lower()
    if decoy not in _FLAGS:
        raise InputError(f"decoy is {values['decoy']!r}; expected true or false")
    return TableRow(
        line=line,
        protein1=protein1,
        residue1=_parse_residue(values["residue1"]),
        protein2=protein2,
        residue2=_parse_residue(values["residue2"]) if "residue2" in values else None,
        linker=values.get("linker", ""),
        max_distance=_parse_bound(values["max_distance"]) if "max_distance" in values else None,
        decoy=_FLAGS[decoy],
    )


def _parse_residue(cell: str) -> ResidueId:
    if re.fullmatch(r"\d\.\d+[eE]\+0\d", cell) and float(cell).is_integer():
        return ResidueId(int(float(cell)))
    # Spreadsheets write 12 as "12.0" or "12,00". Three zeros could as well be a thousands group.
    found = re.fullmatch(r"([+-]?\d{1,6})(?:[.,](?:00?|0{4,})|([A-Za-z]))?", cell)
    if not found:
        raise InputError(f"{cell!r} is not a residue number such as 12 or 65A")
    return ResidueId(int(found[1]), (found[2] or "").upper())


def _parse_bound(cell: str) -> float:
    low, high = _PLAUSIBLE_BOUNDS
    try:
        bound = float(cell.rstrip("AÅ\N{ANGSTROM SIGN} ").replace(",", "."))
    except ValueError:
        raise InputError(f"max_distance {cell!r} is not a number") from None
    if not low <= bound <= high:
        raise InputError(f"max_distance {cell!r} is not between {low:g} and {high:g} Å")
    return bound


def write_links(links: Iterable[Link]) -> bytes:
    """Write a plain table that names each protein by its chain."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow((*REQUIRED, "max_distance"))
    writer.writerows((*link.first, *link.second, link.max_distance) for link in links)
    return buffer.getvalue().encode()
