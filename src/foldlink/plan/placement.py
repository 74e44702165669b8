"""Which subunits the links join into one complex, and what is left of the tables then."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from foldlink.core.crosslinks import Link, Site
from foldlink.crosslinks.mapping import LinkMap
from foldlink.crosslinks.rows import Fate
from foldlink.molecule.subunits import PlannedSubunit


def largest_joined_group(
    subunits: list[PlannedSubunit], links: Iterable[Link]
) -> list[PlannedSubunit]:
    """Return the group that links tie together with most subunits, and then most residues."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import, and only complexes need it.

    owner = {chain.name: subunit for subunit in subunits for chain in subunit.chains}
    groups = DisjointSet(subunits)
    for first, second in {(a.chain, b.chain) for link in links for a, b in link.pairs}:
        groups.merge(owner[first], owner[second])
    largest = max(groups.subsets(), key=lambda group: (len(group), sum(s.residues for s in group)))
    return [subunit for subunit in subunits if subunit in largest]


def places_apart(subunits: list[PlannedSubunit], links: Iterable[Link]) -> list[int]:
    """List the places of the subunits that are not in the `largest_joined_group`."""
    group = largest_joined_group(subunits, links)
    return [place for place, subunit in enumerate(subunits) if subunit not in group]


def chains_of(subunits: Sequence[PlannedSubunit]) -> set[str]:
    """Name the chains of some subunits."""
    return {chain.name for subunit in subunits for chain in subunit.chains}


def links_among(links: Iterable[Link], subunits: Sequence[PlannedSubunit]) -> list[Link]:
    """Keep of some links the pairs that lie in some subunits."""
    chains = chains_of(subunits)
    return [own for link in links if (own := link.among(chains))]


def sites_within(sites: Iterable[Site], subunits: Sequence[PlannedSubunit]) -> list[Site]:
    """Keep the residues that lie in some subunits."""
    chains = chains_of(subunits)
    return [site for site in sites if site.chain in chains]


def rows_among(mapped: LinkMap, placed: list[PlannedSubunit]) -> LinkMap:
    """Keep of each row what lies in the placed subunits. If nothing does, that is its fate."""
    rows, chains = [], chains_of(placed)
    for row in mapped.rows:
        if row.link and row.fate in (Fate.USED, Fate.WITHIN):
            link = row.link.among(chains)
            row = replace(row, link=link) if link else replace(row, fate=Fate.UNPLACED)
        elif row.monolink and row.fate == Fate.MONOLINK:
            kept = row.monolink._replace(sites=tuple(sites_within(row.monolink.sites, placed)))
            row = replace(row, monolink=kept) if kept.sites else replace(row, fate=Fate.UNPLACED)
        rows.append(row)
    return replace(mapped, rows=rows)
