"""What a rigid body's own shape and sequence say about how it can bind."""

import re
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.structure import code_of
from foldlink_assembly.model.atom_types import HARDNESS
from foldlink_assembly.model.bodies import RigidBody
from foldlink_assembly.scoring.kernel.burial import exposed_shares

_SOLVENT_RADIUS = 3.1  # Å, of an atom and a water molecule together
_WELL_EXPOSED = 25.0  # Å² of solvent-accessible surface
_PACKED_WITHIN = 5.0  # Å
_LOOSE_BELOW = 2.5  # Contacts for each atom, with residues that are over two away in the chain.
_ALONG_CHAIN = (0.1, 0.25, 0.3, 0.25, 0.1)  # Packing is averaged over five residues.
# Two softened atoms resist overlap half as much as in the search, and far less if they are loose.
_SOFTENED, _MOST_YIELDING = 0.7, 0.9
# The variable domain of an antibody or a T-cell receptor, by the residues that IMGT numbers 23, 41,
# 104 and 118. The two groups end at the tryptophan and at the last of these.
_VARIABLE_DOMAIN = re.compile(
    r"C(.{9,18})W[VIYFLAM].[QKHERLY].{40,62}[DE].[ASGTV].[YFH].C(.{3,32}?)[WF][GA].G"
)
_PARATOPE_BLUR = 6.0  # Å


def _spiral(count: int) -> Floats:
    heights, turns = 1 - (2 * np.arange(count) + 1) / count, np.pi * (3 - 5**0.5) * np.arange(count)
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(turns), radii * np.sin(turns), heights])


_DIRECTIONS = _spiral(48)


@dataclass(frozen=True, kw_only=True, eq=False)
class Surface:
    """Properties of each atom of a body, all (n_atoms,).

    Attributes:
        exposure: Its solvent-accessible surface, about 1 for a well exposed atom.
        looseness: From 0 in a well packed core to 1 in a tail or a protruding loop.
        paratope: From 0 to 1 in the middle of an antibody's binding loops (CDRs).
        conservation: That of its residue, less the mean of the whole surface.
    """

    exposure: Floats
    looseness: Floats
    paratope: Floats
    conservation: Floats

    @classmethod
    def of(cls, body: RigidBody) -> "Surface":
        """Describe a body."""
        pairs = KDTree(body.positions).query_pairs(2 * _SOLVENT_RADIUS, output_type="ndarray")
        shares = exposed_shares(body.positions, pairs, _DIRECTIONS, _SOLVENT_RADIUS)
        # The last value is for atoms of no amino acid.
        looseness, paratope = np.append(_looseness(body, pairs), 0), np.append(_paratope(body), 0)
        conservation = np.append(body.conservation, 0)[body.residue_of]
        exposure = body.presence * shares * 4 * np.pi * _SOLVENT_RADIUS**2 / _WELL_EXPOSED
        return cls(
            exposure=exposure,
            looseness=looseness[body.residue_of],
            paratope=paratope[body.residue_of],
            conservation=conservation - np.average(conservation, weights=exposure + 1e-9),
        )


def softened(body: RigidBody, surface: Surface) -> RigidBody:
    """Return a body that yields as one would whose side chains, loops and tails could move."""
    yielding = (1 - _MOST_YIELDING * surface.looseness) ** 1.5
    # An atom that its pLDDT has already made softer than that would pass through its partner.
    softest = _SOFTENED * yielding * HARDNESS[body.types]
    return replace(body, hardness=np.minimum(body.hardness, softest))


def binding_loops(sequence: str) -> Bools:
    """Return (n_residues,) whether each one-letter code is in a CDR of a variable domain."""
    loops = np.zeros(len(sequence), bool)
    for domain in _VARIABLE_DOMAIN.finditer(sequence):
        (first, tryptophan), (third, end) = domain.span(1), domain.span(2)
        is_heavy = sequence[end] == "W"
        loops[first + 3 : tryptophan - 1] = True
        loops[tryptophan + 13 : tryptophan + (24 if is_heavy else 22)] = True
        loops[third + 1 : end - 1] = True
    return loops


def _looseness(body: RigidBody, pairs: Ints) -> Floats:
    """Return (n_residues,) values from (n_pairs, 2) atoms that are near each other."""
    residues, count = body.residue_of[pairs], len(body.ca)
    spans = body.positions[pairs[:, 0]] - body.positions[pairs[:, 1]]
    packs = np.einsum("kx,kx->k", spans, spans) < _PACKED_WITHIN**2
    ends = residues[packs & (np.abs(residues[:, 0] - residues[:, 1]) > 2)].ravel()
    sizes = np.bincount(body.residue_of[body.residue_of >= 0], minlength=count)
    packing = np.bincount(ends[ends >= 0], minlength=count) / sizes.clip(1)
    smooth = np.convolve(np.pad(packing, 2, mode="edge"), _ALONG_CHAIN, "valid")
    looseness: Floats = np.exp(-smooth / _LOOSE_BELOW)
    return looseness


def _paratope(body: RigidBody) -> Floats:
    """Return (n_residues,) the mean of lying in a CDR, and of the neighbours' share that does."""
    loops = binding_loops("".join(map(code_of, body.residue_names)))
    paratope = loops / 2
    near = np.flatnonzero((cdist(body.ca, body.ca[loops]) < 2.5 * _PARATOPE_BLUR).any(axis=1))
    weights = np.exp(-np.square(cdist(body.ca[near], body.ca) / _PARATOPE_BLUR))
    paratope[near] += weights @ loops / weights.sum(axis=1) / 2
    return paratope
