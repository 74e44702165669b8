"""Links that prove that a complex holds a protein more than once."""

import shlex
from collections.abc import Iterator

from foldlink.core.crosslinks import RowKind, TableRow
from foldlink.crosslinks.mapping import LinkMap
from foldlink.crosslinks.rows import Fate
from foldlink.molecule.subunits import Subunit

_SHOWN = 3


def missing_copy_notices(mapped: LinkMap) -> Iterator[str]:
    """Yield a notice for each subunit that is given once, and is linked to a copy of itself.

    One molecule cannot give a link from a residue to itself, or between peptides that overlap.
    """
    proteins = {matched.table.file: matched.proteins for matched in mapped.tables}
    proofs: dict[Subunit, dict[object, TableRow]] = {}
    for row in (one.row for one in mapped.rows if one.fate == Fate.SAME_RESIDUE):
        owners = {
            match.subunit
            for pair in row.pairs
            for end in pair
            for match in proteins[row.file].get(end.protein, ())
            if match.residue(end.residue) or match.tether(end.residue)
        }
        # With several owners, it is open which of them is there twice.
        if len(owners) == 1 and row.kind is not RowKind.LOOP:
            sites = frozenset(frozenset(end.residue for end in pair) for pair in row.pairs)
            proofs.setdefault(owners.pop(), {}).setdefault(sites, row)
    for subunit, distinct in proofs.items():
        rows = list(distinct.values())
        protein = subunit.name if len(subunit.chains) == 1 else rows[0].pairs[0][0].protein
        shown = ", ".join(map(mapped.where, rows[:_SHOWN])) + ", ..." * (len(rows) > _SHOWN)
        proof = "unless one link is false: it joins"
        if len(rows) > 1:
            proof = f"since {len(rows):,} links join"
        yield (
            f"{protein} must be present at least twice, {proof} a residue to itself, or peptides "
            f"that overlap ({shown}). The inputs have it once. To model two, assemble with "
            f"--copies {shlex.quote(f'{subunit.name}=2')}."
        )
