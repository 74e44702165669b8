"""Models are compared on the same links, so one that lacks a domain neither gains nor loses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from foldlink.core.crosslinks import Link, Site
from foldlink.core.structure import amino_acids
from foldlink.crosslinks.mapping import LinkMap
from foldlink.crosslinks.rows import Fate, MappedRow
from foldlink.molecule.predicted import PredictedComplex

_MOST_NAMED = 30  # Rows in a notice.


def uneven_residues(
    models: Sequence[PredictedComplex], copies: Sequence[Sequence[str]]
) -> dict[Site, str]:
    """Find the residues that only some models have, each with the name of a model that lacks it.

    Args:
        models: Their chains have the same names and numbers.
        copies: For each protein, the names of its chains. A model has a residue if any copy does.
    """
    protein_of = {name: place for place, names in enumerate(copies) for name in names}
    held = {
        frozenset((protein_of[s.chain], s.residue) for s, _ in amino_acids(one.structure)): one.name
        for one in reversed(models)
    }
    every = frozenset().union(*held)
    return {
        Site(chain, residue): name
        for own, name in held.items()
        for protein, residue in every - own
        for chain in copies[protein]
    }


def why_uneven(link: Link, uneven: Mapping[Site, str]) -> str:
    """Name a model that lacks a residue from which a link is measured; "" if none does."""
    site = next((end.site for pair in link.anchors() for end in pair if end.site in uneven), None)
    return f"{uneven[site]} lacks {site}" if site else ""


def set_aside_uneven(mapped: LinkMap, uneven: Mapping[Site, str]) -> tuple[LinkMap, list[str]]:
    """Take their links from the rows that some model cannot measure. Also return a notice."""
    rows, aside = [], list[MappedRow]()
    for row in mapped.rows:
        if not (row.link and (remark := why_uneven(row.link, uneven))):
            rows.append(row)
        elif row.fate == Fate.DUPLICATE:
            rows.append(replace(row, link=None, remark=remark))
        else:
            rows.append(replace(row, fate=Fate.UNRESOLVED, link=None, remark=remark))
            aside.append(rows[-1])
    if not aside:
        return mapped, []
    more = len(aside) - _MOST_NAMED
    lines = ", ".join(mapped.where(one.row) for one in aside[:_MOST_NAMED])
    notice = (
        f"The models are compared on the same links, so {len(aside):,} that not every model can "
        f"measure {'are' if aside[1:] else 'is'} set aside: {lines}"
        + f" and {more:,} more" * (more > 0)
        + f". For {mapped.where(aside[0].row)}, {aside[0].remark}."
    )
    return replace(mapped, rows=rows), [notice]
