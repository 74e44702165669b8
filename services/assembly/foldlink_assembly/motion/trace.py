"""A structure as Cα atoms: what touches what, and what is bonded to what."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import gemmi
import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.polymer import tether_slack
from foldlink.core.structure import alpha_carbons, amino_acids
from foldlink.molecule.contact_network import ContactNetwork
from foldlink.molecule.domains import MIN_LINKER_RESIDUES
from foldlink_assembly.model.subunits import Subunit

_CA_STEP = 3.8  # Å
_STEP_GRACE = 0.7  # Å; as in `ContactNetwork.is_bonded`
_LONGEST_GAP = 100  # A longer jump in numbering is a convention, not that many missing residues.
_DISULFIDE = 2.5  # Å between sulfur atoms


@dataclass(frozen=True, kw_only=True, eq=False)
class Trace:
    """The residues of some subunits that have a place of their own. Flexible segments have none.

    Attributes:
        network: Those residues and their contacts.
        steps: (n_steps, 2) residues that follow each other on a chain.
        gaps: (n_steps,) how many flexible or unresolved residues lie between the two.
        bridges: (n_bridges, 2) the cysteines of each disulfide.
        subunits: (n_residues,) each one's subunit.
        bodies: (n_residues,) its body in the `Split` of that.
    """

    network: ContactNetwork
    steps: Ints
    gaps: Ints
    bridges: Ints
    subunits: Ints
    bodies: Ints

    @classmethod
    def of(cls, structure: gemmi.Structure, subunits: Sequence[Subunit]) -> "Trace":
        """Read a model of some subunits."""
        whole = ContactNetwork.of(structure)
        rigid = {
            site: (place, number)
            for place, one in enumerate(subunits)
            for number, body in enumerate(
                one.split.bodies if one.split else [alpha_carbons(one.structure)]
            )
            for site in body
        }
        rows = np.flatnonzero([site in rigid for site in whole.sites])
        network = whole.part(rows)
        numbers = np.array([site.residue.number for site in network.sites])
        lengths = np.linalg.norm(np.diff(network.ca, axis=0), axis=1)
        gaps = np.maximum(np.diff(rows), np.diff(numbers) * ~network.is_bonded) - 1
        # Chains that were saved under one name are not joined.
        joined = (np.diff(network.chains) == 0) & (lengths < _CA_STEP * (gaps + 1) + _STEP_GRACE)
        joined &= gaps - np.diff(rows) < _LONGEST_GAP
        sulfurs = {
            network.index[site]: atom.pos.tolist()
            for site, residue in amino_acids(structure)
            if site in rigid and (atom := residue.find_atom("SG", "*"))
        }
        tree = KDTree(np.reshape(list(sulfurs.values()), (-1, 3)))
        return cls(
            network=network,
            steps=np.flatnonzero(joined)[:, None] + np.arange(2),
            gaps=gaps[joined],
            bridges=np.array(list(sulfurs), int)[
                tree.query_pairs(_DISULFIDE, output_type="ndarray")
            ],
            subunits=np.array([rigid[site][0] for site in network.sites]),
            bodies=np.array([rigid[site][1] for site in network.sites]),
        )

    def __len__(self) -> int:
        return len(self.network)

    @property
    def ca(self) -> Floats:
        """(n_residues, 3) Å."""
        return self.network.ca

    def of_subunit(self, place: int) -> "Trace":
        """Return the trace of one subunit alone."""
        is_own = self.subunits == place
        rows, has_step = np.flatnonzero(is_own), is_own[self.steps].all(axis=1)
        return Trace(
            network=self.network.part(rows),
            steps=rows.searchsorted(self.steps[has_step]),
            gaps=self.gaps[has_step],
            bridges=rows.searchsorted(self.bridges[is_own[self.bridges].all(axis=1)]),
            subunits=self.subunits[rows],
            bodies=self.bodies[rows],
        )

    @functools.cached_property
    def slacks(self) -> Floats:
        """(n_steps,) the root-mean-square length of each gap, Å."""
        return tether_slack(self.gaps)

    @functools.cached_property
    def is_taut(self) -> Bools:
        """(n_steps,) whether each has too short a gap for its two sides to be free ends."""
        return self.gaps < MIN_LINKER_RESIDUES

    def cuts(self, labels: Ints | Bools) -> Bools:
        """Return (n_steps,) whether each joins residues of different (n_residues,) labels."""
        return crossing(self.steps, labels)


def crossing(pairs: Ints, labels: Ints | Bools) -> Bools:
    """Return (n_pairs,) whether the two residues of each pair have different labels."""
    differ: Bools = labels[pairs[:, 0]] != labels[pairs[:, 1]]
    return differ
