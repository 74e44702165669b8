"""Telling from a table's header which program wrote it, and what each column holds."""

import fnmatch
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from foldlink.core.errors import InputError
from foldlink.formats.tables.dialects import (
    COMMON_COLUMNS,
    DIALECTS,
    MONOLINKS,
    ONE_SITE,
    PLAIN,
    ROLES,
    RUNS_OF,
    SITES,
    WITHIN_ONE,
    Dialect,
)

_Spellings = list[tuple[str, int]]  # Forms of the headers, each with the index of its column.
_NEVER_TWICE = (*SITES, "linker", "max_distance")
# Headers of a position, of a link's other end, or of binding sites. Mono-links have just one.
_SITE_HEADER = re.compile(
    r"(?!pep).*(res|residue|site|pos|position)[12b]?|(prot(ein)?|chain)[2b]|.*(partner|prey).*|effect"
)
# Headers that may hold a protein's name, so that the table is not of one protein.
_PROTEIN_HEADER = re.compile(
    r"chain.*|.*(prot|gene|accession|subunit|molecule|entity|name[12ab]|bait|prey|partner).*"
)


@dataclass(frozen=True)
class Layout:
    """How to read the rows of one table.

    Attributes:
        dialect: The program that wrote it.
        header: Its header's cells.
        columns: For each role that the table has, the index of its column.
        chosen: The roles that the user has assigned.
        runs: For each condition that the user names, the indices of the columns of its runs.
    """

    dialect: Dialect
    header: list[str]
    columns: dict[str, int]
    chosen: frozenset[str] = frozenset()
    runs: Mapping[str, list[int]] = field(default_factory=dict)


def recognize(header: list[str], chosen: Mapping[str, str]) -> Layout | None:
    """Find the dialect of a row that may be a header.

    Args:
        header: The row's cells.
        chosen: For some roles, the header that the user named.

    Returns:
        The layout, or None if the row is no header of a known format.

    Raises:
        InputError: It is a header, but its columns or the user's choices are ambiguous.
    """
    runs = {
        role.removeprefix(RUNS_OF).strip(): _columns_like(pattern, header)
        for role, pattern in chosen.items()
        if role.startswith(RUNS_OF)
    }
    if "" in runs:
        raise InputError(f"--column {RUNS_OF} needs a condition, as in {RUNS_OF}apo=HEADER")
    chosen = {r: name for r, name in chosen.items() if not r.startswith(RUNS_OF)}
    known = (*ROLES, *ONE_SITE)
    if unknown := chosen.keys() - set(known):
        listed = ", ".join([*known, f"{RUNS_OF}CONDITION"])
        raise InputError(f"--column knows {listed} and sheet, but not {min(unknown)!r}")
    if not all(runs.values()):
        return None
    if chosen.keys() & ONE_SITE and chosen.keys() & SITES:
        raise InputError(f"--column takes either {', '.join(SITES)}, or protein and residue")
    if not all(normalize(name) in map(normalize, header) for name in chosen.values()):
        return None
    given = {ONE_SITE.get(role, role): _column_named(name, header) for role, name in chosen.items()}
    if len(set(given.values())) < len(given):
        raise InputError("--column gives one column two roles")
    spellings = _spellings(header)
    dialects: Sequence[Dialect] = DIALECTS
    if chosen.keys() & ONE_SITE:
        dialects = [MONOLINKS]
    elif not given.keys() & SITES and _has_one_site(spellings):
        dialects = [*DIALECTS, MONOLINKS]
    elif given.keys() >= set(SITES):
        # Naming the columns that a program's own table has does not change what they mean.
        dialects = [*(one for one in DIALECTS if _has_sites(one, spellings, given)), PLAIN]
    if not chosen.keys() & {*ONE_SITE, "protein1", "protein2"} and _names_no_protein(spellings):
        dialects = [*dialects, WITHIN_ONE]
    for dialect in dialects:
        if columns := _locate_columns(dialect, spellings, given):
            bound = header[columns["max_distance"]] if "max_distance" in columns else ""
            if re.search("nm|nanomet", bound.lower()):
                raise InputError("give max_distance in Å, not in nm")
            return Layout(dialect, header, columns, frozenset(chosen), runs)
    return None


def normalize(cell: str) -> str:
    """Return a header or keyword in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", cell.lower())


def _locate_columns(
    dialect: Dialect, spellings: _Spellings, given: Mapping[str, int]
) -> dict[str, int] | None:
    """Return the column of each role, or None if one that the dialect needs is missing."""
    columns, ambiguous = dict(given), []
    free = [(word, index) for word, index in spellings if index not in given.values()]
    for roles in (dialect.needed, {**COMMON_COLUMNS, **dialect.optional}):
        for role, patterns in _for_each_end(roles, dialect.ends).items():
            # A position that the user names is in the protein, unless they name a start too.
            if role in columns or (role.startswith("start") and f"residue{role[-1]}" in given):
                continue
            found = [
                index
                for pattern in map(re.compile, patterns.split(" "))
                for word, index in free
                if pattern.fullmatch(word)
            ]
            if found:
                columns[role] = found[0]
            elif roles is dialect.needed:
                return None
            if role in _NEVER_TWICE and len(set(found)) > 1:
                ambiguous.append(role)
    if dialect.strict and ambiguous:
        raise InputError(f"two columns both mean {ambiguous[0]}; choose one with --column")
    return columns


def _has_one_site(spellings: _Spellings) -> bool:
    """Say whether at most one column can hold a position, so that no link is misread as half."""
    return len({index for word, index in spellings if _SITE_HEADER.fullmatch(word)}) < 2


def _names_no_protein(spellings: _Spellings) -> bool:
    return not any(_PROTEIN_HEADER.fullmatch(word) for word, _ in spellings)


def _has_sites(dialect: Dialect, spellings: _Spellings, given: Mapping[str, int]) -> bool:
    """Say whether a program's table would have its sites in the columns that the user names."""
    own = {} if dialect.strict else _locate_columns(dialect, spellings, {}) or {}
    return all(own.get(role) == given.get(role) for role in (*SITES, "start1", "start2"))


def _for_each_end(roles: Mapping[str, str], ends: tuple[str, str]) -> dict[str, str]:
    return {
        role.replace("#", str(number)): pattern.replace("#", end)
        for role, pattern in roles.items()
        for number, end in enumerate(ends, start=1)
    }


def _spellings(header: list[str]) -> _Spellings:
    """Give each header's forms: whole, without a unit in brackets, and with its repeat's number."""
    seen, spellings = Counter[str](), []
    for index, cell in enumerate(header):
        word = normalize(cell)
        seen[word] += 1
        forms = word, normalize(re.split(r"[(\[]", cell)[0]), f"{word}@{seen[word]}"
        spellings += [(form, index) for form in dict.fromkeys(forms)]
    return spellings


def _column_named(name: str, header: list[str]) -> int:
    exact = [index for index, cell in enumerate(header) if cell == name]
    alike = [index for index, cell in enumerate(header) if normalize(cell) == normalize(name)]
    if len(found := exact or alike) > 1:
        raise InputError(f"--column names {name!r}, which fits {len(found)} columns")
    return found[0]


def _columns_like(pattern: str, header: list[str]) -> list[int]:
    """Find the columns of a header in which * stands for any text."""
    glob = pattern.lower().replace("[", "[[]").replace("?", "[?]")
    return [index for index, cell in enumerate(header) if fnmatch.fnmatchcase(cell.lower(), glob)]
