"""A structure as a network of residues in contact, and the places where it divides most easily."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import gemmi
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Site
from foldlink.core.structure import amino_acids, one_letter

CONTACT_DISTANCE = 8.0  # Å between Cβ atoms, as in CASP.
_MAX_CONTACTS = 24  # Of one residue. Only atoms that lie on each other make more.
_MIN_TERTIARY_SEPARATION = 6  # Residues. A helix alone makes nearer contacts.
_MAX_BONDED = 4.5  # Å between the Cα atoms of consecutive residues.


@dataclass(frozen=True, kw_only=True, eq=False)
class ContactNetwork:
    """The amino acids of a structure, in the order of `core.structure.amino_acids`.

    Attributes:
        sites: Each one's chain and number.
        sequence: Their one-letter codes.
        chains: (n_residues,) the index of its chain.
        ca: (n_residues, 3) Cα coordinates, Å.
        b_factors: (n_residues,) those of the Cα atoms; pLDDT in a predicted structure.
        pairs: (n_contacts, 2) the residues in contact, the lower index first.
    """

    sites: tuple[Site, ...]
    sequence: str
    chains: Ints
    ca: Floats
    b_factors: Floats
    pairs: Ints

    @classmethod
    def of(cls, structure: gemmi.Structure) -> "ContactNetwork":
        """Find the contacts of a structure with at least one amino acid."""
        sites, residues = zip(*amino_acids(structure), strict=True)
        alphas = [residue.get_ca() for residue in residues]
        betas = [r.find_atom("CB", "*") or ca for r, ca in zip(residues, alphas, strict=True)]
        tree = KDTree([atom.pos.tolist() for atom in betas])
        near = tree.query(tree.data, _MAX_CONTACTS + 1, distance_upper_bound=CONTACT_DISTANCE)[1]
        first, column = np.nonzero((near > np.arange(tree.n)[:, None]) & (near < tree.n))
        return cls(
            sites=sites,
            sequence="".join(map(one_letter, residues)),
            chains=np.unique([site.chain for site in sites], return_inverse=True)[1],
            ca=np.array([atom.pos.tolist() for atom in alphas]),
            b_factors=np.array([atom.b_iso for atom in alphas]),
            pairs=np.column_stack([first, near[first, column]]),
        )

    def part(self, members: Ints) -> "ContactNetwork":
        """Return the network of some residues, given by their indices in order."""
        inner = self.pairs[np.isin(self.pairs, members).all(axis=1)]
        return ContactNetwork(
            sites=tuple(self.sites[k] for k in members),
            sequence="".join(self.sequence[k] for k in members),
            chains=self.chains[members],
            ca=self.ca[members],
            b_factors=self.b_factors[members],
            pairs=np.searchsorted(members, inner),
        )

    def __len__(self) -> int:
        return len(self.sites)

    @cached_property
    def index(self) -> dict[Site, int]:
        """The place of each residue in the arrays."""
        return {site: place for place, site in enumerate(self.sites)}

    @cached_property
    def chain_spans(self) -> list[slice]:
        """The residues of each chain."""
        return [slice(start, stop) for start, stop, _ in runs(self.chains)]

    @cached_property
    def is_bonded(self) -> Bools:
        """(n_residues - 1,) whether the main chain goes on from each residue to the next."""
        is_near = np.linalg.norm(np.diff(self.ca, axis=0), axis=1) < _MAX_BONDED
        bonded: Bools = is_near & (np.diff(self.chains) == 0)
        return bonded

    @cached_property
    def is_tertiary(self) -> Bools:
        """(n_contacts,) whether a contact joins two chains, or residues far apart in one."""
        first, second = self.pairs.T
        is_far = second - first >= _MIN_TERTIARY_SEPARATION
        tertiary: Bools = is_far | (self.chains[first] != self.chains[second])
        return tertiary

    def graph(self, weights: Floats) -> sparse.csr_array:
        """Return the symmetric (n_residues, n_residues) matrix of (n_contacts,) weights."""
        upper = sparse.csr_array((weights, tuple(self.pairs.T)), shape=(len(self), len(self)))
        return upper + upper.T  # The sum drops the contacts of no weight.


class Sweep(NamedTuple):
    """The ways to cut a network in two along one of its slow modes.

    Attributes:
        order: (n_nodes,) the nodes, from one extreme of the mode to the other.
        cut_weights: (n_nodes - 1,) entry k is the weight between `order[: k + 1]` and the rest.
    """

    order: Ints
    cut_weights: Floats


def components(graph: sparse.csr_array, members: Ints) -> list[Ints]:
    """Divide some nodes of a graph into the groups that its edges connect."""
    labels = csgraph.connected_components(graph[members][:, members], directed=False)[1]
    by_label = np.argsort(labels, kind="stable")
    return np.split(members[by_label], np.flatnonzero(np.diff(labels[by_label])) + 1)


def sweeps(graph: sparse.csr_array, members: Ints, n_modes: int) -> Iterator[Sweep]:
    """Cut a connected part of a graph along the slowest modes of its Gaussian network model.

    Domains move against each other in the slow modes, which are the lowest eigenvectors of the
    graph's Laplacian (Bahar, Atilgan and Erman 1997).

    Args:
        graph: As `ContactNetwork.graph` gives it.
        members: (n_nodes,) nodes that are connected, more than `n_modes + 1` of them.
        n_modes: How many modes to follow.
    """
    part, size = graph[members][:, members], len(members)
    laplacian = sparse.csc_array(csgraph.laplacian(part))
    # A fixed start keeps the result the same from run to run.
    values, vectors = eigsh(laplacian, n_modes + 1, sigma=-1e-3, v0=np.cos(np.arange(size)))
    edges = sparse.triu(part, format="coo")
    for mode in vectors.T[np.argsort(values)[1:]]:
        order = np.argsort(np.round(mode / mode[np.abs(mode).argmax()], 6), kind="stable")
        low, high = np.sort(np.argsort(order)[np.array(edges.coords)], axis=0)
        changes = np.bincount(low, edges.data, size) - np.bincount(high, edges.data, size)
        yield Sweep(members[order], changes.cumsum()[:-1])


def runs(values: Ints | Bools) -> list[tuple[int, int, int]]:
    """List the start, the stop and the value of each run of equal values."""
    starts = [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist()]
    stops = [*starts[1:], len(values)]
    return [(start, stop, int(values[start])) for start, stop in zip(starts, stops, strict=True)]
