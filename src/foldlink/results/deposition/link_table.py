"""A result's crosslinks.csv, read back and checked against its result.json."""

import csv
import io
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site
from foldlink.core.errors import InputError
from foldlink.core.polymer import tether_slack
from foldlink.crosslinks.rows import Fate
from foldlink.formats.files import InputFile
from foldlink.formats.tables.writer import without_quote
from foldlink.results.candidates import place_of, read_sites
from foldlink.results.result import Result
from foldlink.results.wording.states import several_states

Pair = tuple[Site, Site]

_COLUMNS = {
    *("line", "protein1", "residue1", "protein2", "residue2", "linker", "max_distance", "fate"),
    *("chain1", "site1", "chain2", "site2", "distance_1"),
}
_ROUNDING = 0.05  # Å; the most by which the table's distances differ from a model file's.
_RESTORE = "Restore the file. To leave links out, edit the job's own table and run the job again"


@dataclass(frozen=True, kw_only=True)
class SavedLink:
    """A distinct link that was measured.

    Attributes:
        as_given: Its proteins and positions in the user's table.
        fate: What became of its row.
        reagent: Its reagent's name, which may be empty.
        kind: "homomeric" if it must join two chains, "loop" if it must lie in one, or "".
        candidates: The residues that it may join. One copy of a subunit stands for all.
        lost_candidates: It has others, which the folder does not record.
        max_distance: Its bound, Å.
        anchors: The residues that it was measured between, if model 1 lacks one of its own.
        slack: What those add to its bound, Å.
        false_probability: The probability that it is false, as written; empty if there is none.
        states: The states that were built from it, if the result has several.
    """

    as_given: str
    fate: str
    reagent: str
    kind: str
    candidates: tuple[Pair, ...]
    lost_candidates: bool
    max_distance: float
    anchors: Pair | None
    slack: float
    false_probability: str
    states: tuple[str, ...]


def read_links(table: InputFile, result: Result, ca: Mapping[Site, Floats]) -> list[SavedLink]:
    """Read the links that a result's verdict rests on.

    Args:
        table: Its crosslinks.csv.
        result: Its result.json.
        ca: The (3,) position of each residue's Cα atom in model 1, Å.

    Raises:
        InputError: The table is not the one that was written with the other two.
    """
    with table.reading():
        try:
            reader = csv.DictReader(io.StringIO(table.text), restval="")
            if missing := _COLUMNS - set(reader.fieldnames or ()):
                raise ValueError(f"it lacks the column {min(missing)}")
            rows = [{key: without_quote(x) for key, x in row.items() if key} for row in reader]
            _check_rows(rows, result)
            compared = comparison.links if (comparison := several_states(result)) else ()
            states = {(link.file, str(link.line)): link.states for link in compared}
            return [
                _link(row, ca, states.get((row.get("file", ""), row["line"]), ()))
                for row in rows
                if row["fate"] in (Fate.USED, Fate.WITHIN) and (row["site1"] or row["distance_1"])
            ]
        except (ValueError, csv.Error) as error:
            raise InputError(f"this is not as Foldlink wrote it: {error}. {_RESTORE}") from None


def _check_rows(rows: list[dict[str, str]], result: Result) -> None:
    found = Counter(row["fate"] for row in rows)
    for fate in (*result.crosslink_fates, *found):
        if found[fate] != (expected := result.crosslink_fates.get(fate, 0)):
            raise ValueError(
                f"it has {found[fate]} row(s) with the fate {fate!r}, and result.json {expected}"
            )
    bounds = {(row.get("file", ""), row["line"]): row["max_distance"] for row in rows}
    for link in result.assessment.links if result.assessment else ():
        if link.line and link.max_distance and not link.tethered:
            bound = bounds.get((link.file, str(link.line))) or bounds.get(("", str(link.line)))
            if not bound or not math.isclose(float(bound), link.max_distance, abs_tol=_ROUNDING):
                raise ValueError(
                    f"it lacks the link of line {link.line} with its bound of "
                    f"{link.max_distance:g} Å, which result.json has"
                )


def _link(row: Mapping[str, str], ca: Mapping[Site, Floats], states: tuple[str, ...]) -> SavedLink:
    first, second = measured = _pair(row, row["site1"], row["site2"])
    own = _pair(row, *(row.get(f"missing{end}") or row[f"site{end}"] for end in "12"))
    if first not in ca or second not in ca:
        raise ValueError(f"it links {first} to {second}, which model 1 does not have")
    distance, max_distance = math.dist(ca[first], ca[second]), float(row["max_distance"])
    if own == measured and not math.isclose(distance, float(row["distance_1"]), abs_tol=_ROUNDING):
        raise ValueError(
            f"it has {row['distance_1']} Å from {first} to {second}, and model 1 {distance:.2f} Å"
        )
    if "bound_1" in row:
        slack = float(row["bound_1"]) - max_distance
    else:  # Earlier releases did not save the widened bound.
        numbers = ([sum(place_of(site.residue)) for site in pair] for pair in (own, measured))
        slack = sum(tether_slack(abs(a - b)) for a, b in zip(*numbers, strict=True))
    listed = read_sites(row.get("candidates", ""))
    return SavedLink(
        as_given=f"{row['protein1']} {row['residue1']} to {row['protein2']} {row['residue2']}",
        fate=row["fate"],
        reagent=row["linker"],
        kind=row.get("type", ""),
        candidates=tuple(zip(listed[::2], listed[1::2], strict=True)) or (own,),
        lost_candidates="candidates" not in row and ";" in row["residue1"] + row["residue2"],
        max_distance=max_distance,
        anchors=None if own == measured else measured,
        slack=slack,
        false_probability=row.get("false_probability", ""),
        states=states,
    )


def _pair(row: Mapping[str, str], residue1: str, residue2: str) -> Pair:
    match read_sites(f"{row['chain1']}:{residue1} {row['chain2']}:{residue2}"):
        case [first, second]:
            return first, second
    raise ValueError(f"the link of line {row['line']} has no residues")
