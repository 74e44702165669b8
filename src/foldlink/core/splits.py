"""How a subunit divides into rigid bodies and flexible segments."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site

MIN_ORIENTED_RESIDUES = 3  # A body of fewer has no orientation.


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """The rigid bodies of one subunit.

    An amino acid that is in no body is part of a flexible segment: a tail, a linker or a loop.
    Ligands and nucleic acids go with the body that they lie nearest to.

    Attributes:
        bodies: The amino acids of each body, in the structure's order. The largest body is first.
        as_given: (n_bodies, n_bodies) the probability, before the links between subunits are seen,
            that each two bodies lie in the complex as they do in the structure.
        hinge_links: How many violated links within the subunit have led to a cut at a hinge.
        by_user: Whether the user has set the bodies, so that no other hinge is looked for.
    """

    bodies: tuple[tuple[Site, ...], ...]
    as_given: Floats
    hinge_links: int = 0
    by_user: bool = False

    def renamed(self, chains: Mapping[str, str]) -> "Split":
        """Return the same split for a copy, given the new name of each chain."""
        bodies = (tuple(Site(chains[s.chain], s.residue) for s in body) for body in self.bodies)
        return replace(self, bodies=tuple(bodies))


def stretches(chosen: Iterable[Site], sites: Iterable[Site]) -> list[list[Site]]:
    """Group chosen residues into those that follow each other among all `sites`, in one chain."""
    members = set(chosen)
    groups = itertools.groupby(sites, key=lambda site: (site.chain, site in members))
    return [list(group) for (_, is_chosen), group in groups if is_chosen]


def format_ranges(chosen: Iterable[Site], sites: Iterable[Site]) -> tuple[str, ...]:
    """Write the `stretches` of some residues as ranges, such as ("A:5-120", "A:300-340")."""
    return tuple(
        f"{run[0]}-{run[-1].residue}" if len(run) > 1 else str(run[0])
        for run in stretches(chosen, sites)
    )


def range_ends(written: str) -> tuple[str, str]:
    """Return the first and the last site of a range: "A:5" and "A:120" for "A:5-120"."""
    chain, _, numbers = written.rpartition(":")
    dash = numbers.find("-", 1)  # The first number may be negative.
    if dash < 0:
        return written, written
    return f"{chain}:{numbers[:dash]}", f"{chain}:{numbers[dash + 1 :]}"
