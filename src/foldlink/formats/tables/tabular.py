"""The one reader of tables with a header, whatever their dialect."""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple, get_args

from foldlink.core.crosslinks import ONE_PROTEIN, Naming, RowKind, Table, TableRow
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_CANDIDATES, MAX_CANDIDATES_IN_ALL, require_at_most
from foldlink.core.names import is_decoy
from foldlink.core.reagents import find_reagent
from foldlink.formats.tables import plink, xtract
from foldlink.formats.tables.cells import BLANKS, parse_bound, parse_decoy
from foldlink.formats.tables.conditions import ConditionColumns
from foldlink.formats.tables.dialects import MEROX, SITES, WITHIN_ONE, XTRACT, Dialect
from foldlink.formats.tables.grids import Row, is_comment, is_total, unread_notice
from foldlink.formats.tables.header import Layout, normalize
from foldlink.formats.tables.numbers import NumberColumn, read_numbers
from foldlink.formats.tables.peptides import parse_peptide
from foldlink.formats.tables.sites import Cells, Pairs, parse_sites
from foldlink.formats.tables.workbooks import require_computed
from foldlink.formats.tables.writer import without_quote

_KIND_WORDS = {
    RowKind.MONOLINK: r"mono(link(ed)?)?|deadend",
    RowKind.LOOP: r"(monoand)?loop(link(ed)?)?|intrapeptid(e|al)(link)?",
    RowKind.LINEAR: r"linear|regular|singleprotein",
    RowKind.BETWEEN_COPIES: r"homomeric(inter)?|homo(multi|di)mer(ic)?|homotypic|betweencopies",
}
# What MeroX has in place of a second protein.
_NO_PARTNER = {
    **dict.fromkeys(("H2O", "NH3", "Tris", "dead-end"), RowKind.MONOLINK),
    "intrapeptidal": RowKind.LOOP,
}
_KIND_OF_FATE = {"not crosslinked": RowKind.LINEAR, "residue to itself": RowKind.BETWEEN_COPIES}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_IN_THOUSANDS = re.compile(r"([1-9]\d?)([ .,])(?!000)(\d{3})")
_NUMBERS = ("score", "fdr", "spectra", "score_rank")
_MOST_SPECTRA = 1_000_000  # A larger number is no count.
_DECOY_FLAGS = ("decoy", "decoy1", "decoy2", "decoy3")
# Words in the header of a column that may have been meant for a role.
_HINTS = {"max_distance": "max|cutoff|bound", "linker": "linker|reagent", "decoy": "decoy"}
_RATE_HINT = {"fdr": "fdr|qval|falsediscovery"}


class _Record(NamedTuple):
    line: int
    cells: Cells
    whole: list[str]  # Every cell of the row, by column.


def read_table(
    layout: Layout, rows: Iterable[Row], *, above: Iterable[Row], decimal_mark: str = "."
) -> Table:
    """Read the rows below a header.

    Args:
        layout: What the header says.
        rows: The rows, with their lines.
        above: Those before the header.
        decimal_mark: The one to expect of this file, or "" if it can be either.

    Raises:
        InputError: A row is malformed, or a column that matters would be misread or passed over.
    """
    links: list[TableRow] = []
    numbers: dict[str, dict[int, str]] = {role: {} for role in _NUMBERS}
    spectra_below = Counter[int]()  # By the line of their link.
    conditions, wholes = ConditionColumns(layout), dict[int, list[str]]()
    quantified = conditions.indices
    unread = {one: set[str]() for one in _hinted_columns(layout) if one[0] not in quantified}
    namings, have_starts, inside_peptides = set[str](), set[bool](), set[bool]()
    candidates, passed_over = 0, list(above)
    for line, cells, whole in _records(layout, rows, passed_over):
        if "order" in layout.columns and not whole[0]:  # A spectrum of the link above it.
            if links:
                kind, pairs = plink.add_peptides(links[-1].kind, links[-1].pairs, whole)
                links[-1] = replace(links[-1], kind=kind, pairs=pairs)
                spectra_below[links[-1].line] += 1
            else:
                passed_over.append((line, whole))
            continue
        with blame(f"line {line}"):
            row = _parse_row(line, cells, layout.dialect)
            if row.kind in (RowKind.LINK, RowKind.BETWEEN_COPIES):
                if {"start1", "start2"} <= layout.columns.keys():
                    have_starts |= {"start1" in cells, "start2" in cells}
                if len(have_starts) > 1:
                    raise InputError("some peptides have a start position and some have none")
                if False not in inside_peptides:
                    inside_peptides.add(_counts_in_peptides(cells, layout))
            if cells.get("order", "").lower() in ("sameset", "subset") and links:
                row = replace(links[-1], pairs=links.pop().pairs + row.pairs)
            require_at_most(len(row.pairs), MAX_CANDIDATES, "candidate pairs")
            candidates += len(row.pairs)
            require_at_most(candidates, MAX_CANDIDATES_IN_ALL, "or more candidate pairs in all")
        links.append(row)
        if quantified:
            wholes[line] = whole
        namings.add(cells.get("naming", ""))
        for role in numbers.keys() & cells.keys():
            numbers[role][line] = cells[role]
        for (index, _), seen in unread.items():
            seen.update(whole[index : index + 1])
    if inside_peptides == {True}:
        raise InputError(
            "LinkPos1 and LinkPos2 count within the peptides, but no column says where those "
            "start. Add PepPos1 and PepPos2, or the protein positions as AbsPos1 and AbsPos2"
        )
    score, fdr, spectra, ranks = (
        _read_column(layout, role, numbers[role], decimal_mark) for role in _NUMBERS
    )
    stated = {
        k: int(n) for k, n in spectra.values.items() if 0 <= n <= _MOST_SPECTRA and n % 1 == 0
    }
    counts = {**spectra_below, **stated}
    states, state_notices = conditions.read(wholes, decimal_mark)
    if score.values or fdr.values or ranks.values or counts or states:
        links = [
            replace(
                row,
                score=score.values.get(row.line),
                fdr=fdr.values.get(row.line),
                spectra=counts.get(row.line, 1),
                score_rank=ranks.values.get(row.line),
                states=states.get(row.line, ()),
            )
            for row in links
        ]
    return Table(
        format=layout.dialect.name,
        rows=links,
        naming="one" if layout.dialect is WITHIN_ONE else _naming(namings, links),
        lower_is_better=layout.dialect.lower_is_better,
        notices=(
            *(_column_notice(layout, *column, seen) for column, seen in unread.items()),
            *state_notices,
            *unread_notice(passed_over, "titles, comments or totals"),
            *_uncounted_notice([x for x in numbers["spectra"].items() if x[0] not in stated]),
        ),
        unreadable={role: x.problem for role, x in (("score", score), ("fdr", fdr)) if x.problem},
    )


def _records(layout: Layout, rows: Iterable[Row], passed_over: list[Row]) -> Iterator[_Record]:
    """Yield the rows that are not blank or the header again. Comments and sums are set aside."""
    header, columns, strict = layout.header, layout.columns, layout.dialect.strict
    for line, whole in rows:
        if not any(whole) or whole[: len(header)] == header:
            continue
        if is_total(whole) or (is_comment(whole) and not _is_data(whole, layout)):
            passed_over.append((line, whole))
            continue
        if strict and any(whole[len(header) :]):
            raise InputError(
                f"line {line}: it has {len(whole)} cells, but the header has {len(header)}"
            )
        cells = {role: whole[index] for role, index in columns.items() if index < len(whole)}
        require_computed(cells.values())
        # "NA" can be a protein's name (neuraminidase), so only the other columns have such blanks.
        filled = {
            role: cell if cell.isalnum() and cell.isascii() else _clean(role, cell, strict)
            for role, cell in cells.items()
            if cell.lower() not in BLANKS or (role.startswith("protein") and cell.lower() == "na")
        }
        yield _Record(line, filled, whole)


def _is_data(whole: list[str], layout: Layout) -> bool:
    """Say whether a row is no comment, though it starts with "#"."""
    # A full row whose first column is the user's own may well start with "#1".
    is_numbered = 0 not in layout.columns.values() and len(list(filter(None, whole))) > len(SITES)
    return is_numbered or bool(_SPREADSHEET_ERROR.match(whole[0]))


def _clean(role: str, cell: str, strict: bool) -> str:
    """Undo what a spreadsheet or a keyboard does to a cell. Names stay as they are."""
    cell = without_quote(cell)
    if role.startswith("protein") or role in ("pairs", "sites"):
        return cell
    cell = unicodedata.normalize("NFKC", cell)
    if role.startswith(("residue", "start")) and (found := _IN_THOUSANDS.fullmatch(cell)):
        # By hand, 1,119 may well be two sites. Programs put ";" between those.
        return found[1] + found[3] if found[2] == " " or not strict else cell
    if role == "spectra" and (found := _IN_THOUSANDS.fullmatch(cell)):
        return found[1] + found[3]
    return cell.removesuffix(".") if role == "linker" else cell


def _parse_row(line: int, cells: Cells, dialect: Dialect) -> TableRow:
    for role in ("protein1", "protein2", "linker"):
        if _SPREADSHEET_ERROR.match(cells.get(role, "")):
            raise InputError(f"{role} is the spreadsheet error {cells[role]}")
    for role in dialect.codes.keys() & cells.keys():
        cells = {
            **cells,
            role: dialect.codes[role].get(cells[role].removesuffix(".0"), cells[role]),
        }
    if dialect is WITHIN_ONE:
        cells = {**cells, "protein1": ONE_PROTEIN, "protein2": ONE_PROTEIN}
    stated = _stated_kind(cells, dialect)
    kind: RowKind
    pairs: Pairs = ()
    if stated is RowKind.LINEAR or ("fate" in cells and "protein1" not in cells):
        kind = RowKind.LINEAR
    elif "pairs" in dialect.needed:
        kind, pairs = plink.parse_links(cells.get("pairs", ""))
        kind, pairs = plink.add_peptides(kind, pairs, [cells.get("peptides", "")])
    elif dialect is XTRACT:
        kind, pairs = xtract.parse_link(cells.get("sites", ""), stated)
    else:
        kind, pairs = parse_sites(cells, dialect, stated)
    targets = tuple((a, b) for a, b in pairs if not is_decoy(a.protein) and not is_decoy(b.protein))
    flagged = any(parse_decoy(cells[role]) for role in _DECOY_FLAGS if role in cells)
    return TableRow(
        line=line,
        kind=RowKind.REJECTED if cells.get("fate") == "filtered" else kind,
        pairs=targets or pairs,
        linker=cells.get("linker", ""),
        max_distance=parse_bound(cells["max_distance"]) if "max_distance" in cells else None,
        decoy=flagged or bool(pairs and not targets),
    )


def _stated_kind(cells: Cells, dialect: Dialect) -> RowKind | None:
    if dialect is MEROX:
        return _NO_PARTNER.get(cells.get("protein2", ""))
    if cells.keys() & {"id", "sites"} and cells.get("type", "").lower() == "intralink":
        return RowKind.LOOP  # To xQuest. Others mean "in one protein".
    return _kind_named(cells.get("type", "")) or _KIND_OF_FATE.get(cells.get("fate", ""))


@functools.lru_cache(maxsize=64)
def _kind_named(cell: str) -> RowKind | None:
    word = normalize(cell)
    return next((kind for kind, words in _KIND_WORDS.items() if re.fullmatch(words, word)), None)


def _counts_in_peptides(cells: Cells, layout: Layout) -> bool:
    """Say whether both LinkPos values, read as protein positions, also fit in their peptides."""
    return all(
        layout.columns.get(f"link{side}", -1) == layout.columns.get(f"residue{side}")
        and f"start{side}" not in cells
        and (link := cells.get(f"link{side}", "")[:6]).isdecimal()
        and parse_peptide(cells.get(f"peptide{side}", ""), int(link))
        for side in "12"
    )


def _read_column(layout: Layout, role: str, cells: dict[int, str], mark: str) -> NumberColumn:
    header = layout.header[layout.columns[role]] if cells else ""
    percent = role == "fdr" and bool(re.search("%|percent", header.lower()))
    column = read_numbers(cells, usual_mark=mark, percent=percent)
    over_one = [line for line, value in column.values.items() if value > 1]
    if role == "fdr" and layout.dialect.strict and over_one and not column.problem:
        problem = f"line {over_one[0]}: the FDR {cells[over_one[0]]} is no share from 0 to 1"
        return column._replace(problem=f"{problem}. For percentages, head the column 'FDR (%)'")
    return column


def _uncounted_notice(cells: list[tuple[int, str]]) -> list[str]:
    """Name the first of some cells, each after its line, that hold no number of spectra."""
    return [
        f"{len(cells):,} row(s) count as one spectrum, since they give no whole number of them, "
        f"as {cell[:40]!r} in line {line}."
        for line, cell in cells[:1]
    ]


def _naming(stated: set[str], rows: list[TableRow]) -> Naming:
    """Return how a table names proteins. Foldlink's own files keep the way of their source."""
    names = {end.protein for row in rows for pair in row.pairs for end in pair}
    if names and all(name.startswith(("fixed/", "scanning/")) for name in names):
        return "file"
    if "segment" in stated:
        stated -= {"name"}  # A segment that is no chain is looked up by name.
    ways: list[Naming] = [way for way in get_args(Naming) if way in stated]
    if len(ways) > 1:
        raise InputError("it pools tables that name proteins in different ways; give those tables")
    return ways[0] if ways else "name"


def _hinted_columns(layout: Layout) -> Iterator[tuple[int, str]]:
    """Yield the unread columns whose headers hint at a role, each with that role."""
    hints = _HINTS | _RATE_HINT if layout.dialect.strict else _RATE_HINT
    for index, cell in enumerate(layout.header):
        for role, hint in hints.items():
            unused = role not in layout.columns and index not in layout.columns.values()
            if unused and re.search(hint, word := normalize(cell)) and "score" not in word:
                yield index, role


def _column_notice(layout: Layout, index: int, role: str, cells: set[str]) -> str:
    """Name a column that is not read, or refuse the table if its values too fit the role."""
    name, filled = layout.header[index], [cell for cell in cells if cell.lower() not in BLANKS]
    fits = False
    with suppress(InputError):
        if role == "max_distance":
            fits = bool(list(map(parse_bound, filled)))
        elif role != "fdr":
            fits = any(map(find_reagent if role == "linker" else parse_decoy, filled))
    if fits:
        raise InputError(
            f"the column {name!r} looks like {role}, but is not called so. To use it, give "
            f"--column {role}=HEADER; to leave it out, rename or delete it"
        )
    return f"The column {name!r} is not read; to use it, give --column {role}=HEADER."
