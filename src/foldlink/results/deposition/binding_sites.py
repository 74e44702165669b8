"""A result's binding sites, as restraints between their residues and the other subunits."""

from collections.abc import Iterator
from typing import Any

import ihm.dataset
import ihm.restraint

from foldlink.core.crosslinks import Site
from foldlink.core.splits import stretches
from foldlink.crosslinks.rows import Fate
from foldlink.results.candidates import sites_in
from foldlink.results.deposition.metadata import to_ascii
from foldlink.results.deposition.molecules import Molecules
from foldlink.results.result import Result

_INTERFACE_WITHIN = 5.0  # Å from another subunit, as for the interface residues of a model.


def binding_site_restraints(result: Result, molecules: Molecules) -> Iterator[Any]:
    """Describe each row that was used, once for each subunit that has its residues.

    Any residue of an interface must be near another subunit, and all exposed ones away from them.
    """
    used = [row for row in result.binding_sites if row.fate == Fate.USED]
    dataset = ihm.dataset.Dataset(
        None,
        f"Binding sites, given by the authors: {len(used)} of {len(result.binding_sites)} rows "
        "were used. Each was weighed as evidence that may be wrong.",
    )
    residues = sorted(
        molecules.residues, key=lambda site: (site.chain, molecules.residues[site][1])
    )
    for subunit in (unit for unit in result.subunits if unit.placed):
        own = [site for site in residues if site.chain in subunit.chains]
        others = [site for site in residues if site.chain not in subunit.chains]
        partners = _feature(others, others, molecules, "The other subunits")
        for row in used:
            if chosen := sites_in(row.sites, own):
                is_exposed = row.effect == "exposed"
                bound = (
                    ihm.restraint.LowerBoundDistanceRestraint(_INTERFACE_WITHIN)
                    if is_exposed
                    else ihm.restraint.UpperBoundDistanceRestraint(_INTERFACE_WITHIN)
                )
                site = _feature(
                    chosen, own, molecules, f"{row.protein} {row.residues}: {row.effect}"
                )
                yield ihm.restraint.DerivedDistanceRestraint(
                    dataset, site, partners, bound, restrain_all=is_exposed
                )


def _feature(chosen: list[Site], sites: list[Site], molecules: Molecules, details: str) -> Any:
    ends = (
        (molecules.residues[run[0]], molecules.residues[run[-1]])
        for run in stretches(chosen, sites)
    )
    ranges = [unit(first, last) for (unit, first), (_, last) in ends]
    return ihm.restraint.ResidueFeature(ranges, details=to_ascii(details))
