"""The one reader of tables with a header, whatever their dialect."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from foldlink.core.crosslinks import End, ResidueId, RowKind, TableRow
from foldlink.core.errors import InputError, blame
from foldlink.core.limits import MAX_CANDIDATES, MAX_CANDIDATES_IN_ALL, require_at_most
from foldlink.core.names import is_decoy
from foldlink.formats.tables.cells import (
    BLANKS,
    parse_bound,
    parse_flag,
    parse_number,
    parse_residue,
)
from foldlink.formats.tables.dialects import (
    DIALECTS,
    PLAIN,
    ROLES,
    SITES,
    Dialect,
    header_words,
    normalize,
)
from foldlink.formats.tables.grids import Row

_KINDS = {
    RowKind.MONOLINK: r"mono(link(ed)?)?|deadend",
    RowKind.LOOP: r"loop(link(ed)?)?|intrapeptid(e|al)(link)?",
    RowKind.LINEAR: r"linear|regular",
    RowKind.BETWEEN_COPIES: r"homomeric(inter)?|homomultimer(ic)?|betweencopies",
}
# What MeroX has in place of a second protein.
_NO_PARTNER = {
    **dict.fromkeys(("H2O", "NH3", "Tris", "dead-end"), RowKind.MONOLINK),
    "intrapeptidal": RowKind.LOOP,
}
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
# pLink's A(1)-B(2), A(1)(2) or A(1). Names may hold hyphens, slashes and brackets.
_PLINK = re.compile(r"(.+?)\((\d{1,6})\)(?:\((\d{1,6})\)|-(.+?)\((\d{1,6})\))?(?:/|$)")
_LETTER = re.compile(r"^[A-Za-z{}](?=\d+$)")  # As in K12; MeroX has braces for the termini.
_DECOY_FLAGS = ("decoy", "decoy1", "decoy2", "decoy3")
_LONGEST_CELL = 20_000
Pairs = tuple[tuple[End, End], ...]


@dataclass(frozen=True)
class Layout:
    dialect: Dialect
    header: list[str]
    columns: dict[str, int]


def recognize(header: list[str], chosen: Mapping[str, str]) -> Layout | None:
    """Find the dialect of a header. `chosen` gives the headers of some roles."""
    if unknown := chosen.keys() - set(ROLES):
        raise InputError(f"--column knows {', '.join(ROLES)}, but not {min(unknown)!r}")
    if not all(normalize(name) in map(normalize, header) for name in chosen.values()):
        return None
    given = {role: _column_named(name, header) for role, name in chosen.items()}
    if len(set(given.values())) < len(given):
        raise InputError("--column gives one column two roles")
    words = header_words(header)
    for dialect in (PLAIN,) if given.keys() >= set(SITES) else DIALECTS:
        if columns := dialect.locate(words, given):
            if "max_distance" in columns and "nm" in header[columns["max_distance"]].lower():
                raise InputError("give max_distance in Å, not in nm")
            return Layout(dialect, header, columns)
    return None


def unread_columns(layout: Layout) -> Iterator[str]:
    """Name the columns of a user's own table that look as if they were meant to matter."""
    hints = {"max_distance": "max|cutoff|bound", "linker": "linker|reagent", "decoy": "decoy"}
    for k, cell in enumerate(layout.header if layout.dialect.strict else ()):
        for role, hint in hints.items():
            unused = role not in layout.columns and k not in layout.columns.values()
            if unused and re.search(hint, normalize(cell)):
                yield f"The column {cell!r} is not read; to use it, give --column {role}=HEADER."


def read_rows(layout: Layout, rows: Iterable[Row]) -> list[TableRow]:
    found: list[TableRow] = []
    candidates, starts = 0, set()
    for line, cells in _records(layout, rows):
        with blame(f"line {line}"):
            row = _parse_row(line, cells, layout.dialect)
            if "start1" in cells and row.kind is RowKind.LINK:
                starts |= {cells.get(role, "").lower() in BLANKS for role in ("start1", "start2")}
                if len(starts) > 1 and "start2" in cells:
                    raise InputError("some peptides have a start position and some have none")
            if cells.get("order", "").lower() in ("sameset", "subset") and found:
                row = replace(found[-1], pairs=found.pop().pairs + row.pairs)
            require_at_most(len(row.pairs), MAX_CANDIDATES, "candidate pairs")
            candidates += len(row.pairs)
            require_at_most(candidates, MAX_CANDIDATES_IN_ALL, "or more candidate pairs in all")
            found.append(row)
    if "fdr" in layout.columns and "%" in layout.header[layout.columns["fdr"]]:
        return [replace(row, fdr=row.fdr and row.fdr / 100) for row in found]
    return found


def _column_named(name: str, header: list[str]) -> int:
    exact = [k for k, cell in enumerate(header) if cell == name]
    found = exact or [k for k, cell in enumerate(header) if normalize(cell) == normalize(name)]
    if len(found) > 1:
        raise InputError(f"--column names {name!r}, which fits {len(found)} columns")
    return found[0]


@functools.lru_cache(maxsize=64)
def _stated_kind(cell: str) -> RowKind | None:
    return next((k for k, words in _KINDS.items() if re.fullmatch(words, normalize(cell))), None)


def _records(layout: Layout, rows: Iterable[Row]) -> Iterator[tuple[int, dict[str, str]]]:
    header, columns = layout.header, layout.columns
    for line, cells in rows:
        if (
            not any(cells)
            or cells[: len(header)] == header
            or ("order" in columns and not cells[0])
        ):
            continue
        # A full row whose first column is the user's own may well start with "#1".
        numbered = 0 not in columns.values() and len(list(filter(None, cells))) > len(SITES)
        if cells[0].startswith("#") and not (numbered or _SPREADSHEET_ERROR.match(cells[0])):
            continue
        if layout.dialect.strict and any(cells[len(header) :]):
            raise InputError(
                f"line {line}: it has {len(cells)} cells, but the header has {len(header)}"
            )
        yield line, {role: cells[k] for role, k in columns.items() if k < len(cells)}


def _parse_row(line: int, cells: dict[str, str], dialect: Dialect) -> TableRow:
    # "NA" can be a protein's name (neuraminidase), so only the other columns have such blanks.
    values = {
        role: cell
        for role, cell in cells.items()
        if cell.lower() not in BLANKS or (role.startswith("protein") and cell.lower() == "na")
    }
    stated = _stated_kind(values.get("type", ""))
    if dialect.name == "MeroX":
        stated = _NO_PARTNER.get(values.get("protein2", ""))
    if "peptide" in values and values.get("type") == "intralink":  # Others mean "in one protein".
        stated = RowKind.LOOP
    kind: RowKind
    pairs: Pairs = ()
    if stated is RowKind.LINEAR:
        kind = stated
    elif "pairs" in cells:
        kind, pairs = _parse_plink(cells["pairs"])
    else:
        kind, pairs = _parse_ends(values, dialect, stated)
    targets = tuple(p for p in pairs if not any(is_decoy(end.protein) for end in p))
    flagged = any(parse_flag(values[role]) for role in _DECOY_FLAGS if role in values)
    return TableRow(
        line=line,
        kind=kind,
        pairs=targets or pairs,
        linker=values.get("linker", ""),
        max_distance=parse_bound(values["max_distance"]) if "max_distance" in values else None,
        decoy=flagged or bool(pairs and not targets),
        score=parse_number(values["score"]) if "score" in values else None,
        fdr=parse_number(values["fdr"]) if "fdr" in values else None,
    )


def _parse_plink(cell: str) -> tuple[RowKind, Pairs]:
    require_at_most(len(cell), _LONGEST_CELL, "characters in a cell")
    pairs, kind, at = [], RowKind.LINK, 0
    while found := _PLINK.match(cell, at, at + 1000):
        protein, first, loop, other, second = found.groups()
        kind = RowKind.LINK if second else RowKind.LOOP if loop else RowKind.MONOLINK
        start = End(protein.strip(), ResidueId(int(first)))
        pairs.append(
            (start, End((other or protein).strip(), ResidueId(int(second or loop or first))))
        )
        at = found.end()
    if not pairs or cell[at:].strip():
        raise InputError(f"{cell[:80]!r} is not a link such as A(12)-B(34)")
    return kind, tuple(pairs)


def _parse_ends(
    values: dict[str, str], dialect: Dialect, stated: RowKind | None
) -> tuple[RowKind, Pairs]:
    if not dialect.strict:
        # The xi programs write −1 for a site that a row does not have.
        values = {role: cell for role, cell in values.items() if cell != "-1"}
        if "protein1" in values and not values.keys() & {"residue1", "residue2"}:
            return RowKind.LINEAR, ()
    if "protein1" not in values or "residue1" not in values:
        raise InputError("protein1 or residue1 is empty")
    firsts = _candidates(values["protein1"], values["residue1"], values.get("start1"), dialect)
    if stated is RowKind.LOOP and (
        sites := re.search(r"-\D(\d{1,6})-\D(\d{1,6})$", values.get("peptide", ""))
    ):
        step = int(sites[2]) - int(sites[1])
        return stated, tuple(
            (e, End(e.protein, ResidueId(e.residue.number + step))) for e in firsts
        )
    if stated is RowKind.MONOLINK or "residue2" not in values:
        return RowKind.MONOLINK, tuple((end, end) for end in firsts)
    if "protein2" not in values or (stated is RowKind.LOOP and not dialect.strict):
        if dialect.strict:
            raise InputError("protein2 is empty, but residue2 is not")
        seconds = _candidates(values["protein1"], values["residue2"], values.get("start1"), dialect)
        return RowKind.LOOP, tuple(zip(firsts, seconds, strict=False))
    seconds = _candidates(values["protein2"], values["residue2"], values.get("start2"), dialect)
    require_at_most(len(firsts) * len(seconds), MAX_CANDIDATES, "candidate pairs")
    return stated or RowKind.LINK, tuple(itertools.product(firsts, seconds))


def _candidates(proteins: str, residues: str, starts: str | None, dialect: Dialect) -> list[End]:
    """Read one end: lists in parallel, where a list of one goes with every item of the others."""
    if dialect.name_end:
        proteins = ";".join(n.lstrip(">").partition(dialect.name_end)[0] for n in _split(proteins))
    sites, offsets = _split(residues.replace("|", ";")), _split(starts or "1")
    names = [proteins] if dialect.strict and len(sites) == 1 else _split(proteins)
    count = max(len(names), len(sites), len(offsets))
    if {len(names), len(sites), len(offsets)} - {1, count} or not count:
        raise InputError(
            f"{proteins[:80]!r} and {(starts or residues)[:80]!r} are lists of unequal length"
        )
    ends = []
    for k in range(count):
        residue = parse_residue(_LETTER.sub("", sites[k % len(sites)]))
        if starts is not None:  # Either 0 stands for an N-terminus.
            start = parse_residue(offsets[k % len(offsets)]).number
            residue = ResidueId(max(start, 1) + max(residue.number, 1) - 1)
        elif dialect.zero_is_first and residue.number == 0:
            residue = ResidueId(1)
        ends.append(End(names[k % len(names)], residue))
    return ends


def _split(cell: str) -> list[str]:
    return [item.strip() for item in cell.split(";") if item.strip()] if ";" in cell else [cell]
