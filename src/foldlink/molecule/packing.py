"""Choosing a rotamer for every residue of a fixed backbone, and the cysteines to bridge."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import compiled, dot, get, inlined, minus
from foldlink.molecule.conformations import grid_points, rotamers
from foldlink.molecule.internal import (
    backbone_torsions,
    bond_angle,
    frames_of,
)
from foldlink.molecule.residues import AMINO_ACID, BACKBONE, POLAR_CONTACT, is_polar

DISULFIDE_BOND = 2.04
_DISULFIDE_ANGLE = math.radians(104)
_DISULFIDE_REACH = 5.0  # Å between CB atoms
_DISULFIDE_STRAIN = 2.0
_RARE = 0.003  # Rotamers with a smaller share of the likeliest one's are not tried.
_RANGE = 1.5  # Å past contact, where attraction ends
_TEMPERATURES = np.r_[np.geomspace(3.0, 0.2, 10), 0.01, 0.01]


class _Weights(NamedTuple):
    """In kT."""

    repulsion: float  # Per Å² of overlap.
    most_repulsion: float
    attraction: float
    hydrogen_bond: float


_WEIGHTS = _Weights(repulsion=6.0, most_repulsion=8.0, attraction=0.15, hydrogen_bond=0.4)
# The columns of an atom's row, after its position. A polar atom's role is +1 if it has hydrogens to
# give, −1 if it takes them, and 0 if it does both.
_RADIUS, _POLAR, _ROLE = 3, 4, 5


@dataclass(frozen=True)
class Packing:
    side_chains: list[Floats]  # For each residue, (n_atoms, 3) in its frame.
    disulfides: list[tuple[int, int]]

    def atoms(self, backbone: Floats) -> list[Floats]:
        """Return each residue's heavy atoms on (n_residues, 4, 3) N, CA, C and O."""
        return [
            np.vstack([main, frame[0] + side @ frame[1:]])
            for main, frame, side in zip(
                backbone, frames_of(backbone), self.side_chains, strict=True
            )
        ]


def pack(names: list[str], backbone: Floats, rng: np.random.Generator) -> Packing:
    """Anneal the rotamers of one chain, given as (n_residues, 4, 3) N, CA, C and O."""
    local, costs = [], []
    for name, (phi, psi, _) in zip(names, grid_points(backbone_torsions(backbone)), strict=True):
        shares = rotamers(name).shares[:, phi, psi]
        likely = shares >= _RARE * shares.max()
        local.append(rotamers(name).atoms[likely])
        costs.append(np.log(shares.max() / shares[likely]))
    frames = frames_of(backbone)
    placed = [frame[0] + atoms @ frame[1:] for frame, atoms in zip(frames, local, strict=True)]
    disulfides = []
    for i, j, first, second in _find_disulfides(names, placed, costs):
        disulfides.append((i, j))
        for k, only in ((i, [first]), (j, [second])):
            local[k], placed[k], costs[k] = local[k][only], placed[k][only], costs[k][only]

    rows = []
    for name, main, choices in zip(names, backbone, placed, strict=True):
        whole = np.hstack([np.broadcast_to(main, (len(choices), 4, 3)), choices])
        kinds = np.broadcast_to(_KINDS[name], (*whole.shape[:2], 3))
        rows.append(np.concatenate([whole, kinds], axis=2).reshape(-1, 6))
    reach = np.array(
        [np.linalg.norm(r[:, :3] - f[0], axis=1).max() for r, f in zip(rows, frames, strict=True)]
    )
    pairs = KDTree(frames[:, 0]).query_pairs(2 * reach.max() + 4, output_type="ndarray")
    gaps = np.linalg.norm(frames[pairs[:, 0], 0] - frames[pairs[:, 1], 0], axis=1)
    pairs = pairs[gaps < reach[pairs].sum(axis=1) + 4]
    # Proline's ring is bonded to the residue before.
    ring = (np.array(names)[pairs[:, 1]] == "PRO") & (pairs[:, 1] == pairs[:, 0] + 1)
    pairs = np.unique(np.vstack([pairs, pairs[~ring, ::-1]]), axis=0)
    chosen = _anneal(
        np.vstack(rows),
        np.cumsum([0, *map(len, rows)]),
        np.concatenate(costs),
        np.cumsum([0, *map(len, costs)]),
        np.ascontiguousarray(pairs[:, 1]),
        pairs[:, 0].searchsorted(np.arange(len(names) + 1)),
        _TEMPERATURES[:, None] * rng.gumbel(size=(len(_TEMPERATURES), sum(map(len, costs)))),
        _WEIGHTS,
    )
    return Packing([atoms[k] for atoms, k in zip(local, chosen, strict=True)], disulfides)


def _find_disulfides(
    names: list[str], placed: list[Floats], costs: list[Floats]
) -> list[tuple[int, int, int, int]]:
    """Pair cysteines whose rotamers nearly form the bond, best first. Also give those rotamers."""
    cysteines = [i for i, name in enumerate(names) if name == "CYS"]
    cb = np.array([placed[i][0, 0] for i in cysteines]).reshape(-1, 3)
    candidates = []
    for a, b in KDTree(cb).query_pairs(_DISULFIDE_REACH):
        i, j = cysteines[a], cysteines[b]
        first, second = placed[i][:, None, 1], placed[j][None, :, 1]
        strain = np.square(np.linalg.norm(first - second, axis=-1) - DISULFIDE_BOND)
        strain += np.square(bond_angle(cb[a], first, second) - _DISULFIDE_ANGLE)
        strain += np.square(bond_angle(cb[b], second, first) - _DISULFIDE_ANGLE)
        strain += 0.1 * (costs[i][:, None] + costs[j])
        if j - i > 2 and strain.min() < _DISULFIDE_STRAIN:
            candidates.append((strain.min(), i, j, *divmod(int(strain.argmin()), len(costs[j]))))
    found, taken = [], set[int]()
    for _, i, j, first_rotamer, second_rotamer in sorted(candidates):
        if not taken & {i, j}:
            taken |= {i, j}
            found.append((i, j, first_rotamer, second_rotamer))
    return sorted(found)


@inlined
def _interaction(atoms: Floats, a: int, b: int, weights: _Weights) -> float:
    v = minus(get(atoms, a), get(atoms, b))
    contact = atoms[a, _RADIUS] + atoms[b, _RADIUS]
    if dot(v, v) >= (contact + _RANGE) ** 2:
        return 0.0
    well: float = weights.attraction * (1 - atoms[a, _POLAR]) * (1 - atoms[b, _POLAR])
    if atoms[a, _POLAR] and atoms[b, _POLAR] and atoms[a, _ROLE] * atoms[b, _ROLE] <= 0:
        contact, well = POLAR_CONTACT, weights.hydrogen_bond
    gap: float = math.sqrt(dot(v, v)) - contact
    if gap < 0:
        return min(weights.repulsion * gap * gap, weights.most_repulsion) - well
    return -well * max(1 - (gap / _RANGE) ** 2, 0.0) ** 2


@compiled
def _anneal(
    atoms: Floats,
    atom_starts: Ints,
    costs: Floats,
    rotamer_starts: Ints,
    neighbours: Ints,
    neighbour_starts: Ints,
    noise: Floats,
    weights: _Weights,
) -> Ints:
    """Gibbs-sample each residue in turn, once for each row of Gumbel noise.

    `atoms` has whole residues, one copy for each rotamer. Side chains not yet chosen end at CB.
    """
    length = len(atom_starts) - 1
    chosen = np.zeros(length, np.int64)
    first, last = atom_starts[:-1].copy(), atom_starts[:-1].copy()
    sizes = np.empty(length, np.int64)
    for i in range(length):
        sizes[i] = (atom_starts[i + 1] - first[i]) // (rotamer_starts[i + 1] - rotamer_starts[i])
        last[i] += min(sizes[i], len(BACKBONE) + 1)
    near = np.empty(len(atoms), np.int64)
    for sweep in range(len(noise)):
        for i in range(length):
            count, lowest, cb = 0, math.inf, atom_starts[i] + len(BACKBONE)
            if rotamer_starts[i + 1] - rotamer_starts[i] > 1:
                reach = 6.5 + 0.5 * (sizes[i] - len(BACKBONE))
                for j in neighbours[neighbour_starts[i] : neighbour_starts[i + 1]]:
                    for b in range(first[j], last[j]):
                        v = minus(get(atoms, b), get(atoms, cb))
                        near[count] = b
                        count += dot(v, v) < reach * reach
            for k in range(rotamer_starts[i + 1] - rotamer_starts[i]):
                start = atom_starts[i] + k * sizes[i]
                energy = costs[rotamer_starts[i] + k] - noise[sweep, rotamer_starts[i] + k]
                for a in range(start + len(BACKBONE) + 1, start + sizes[i]):
                    for n in range(count):
                        energy += _interaction(atoms, a, near[n], weights)
                if energy < lowest:
                    lowest, chosen[i], first[i], last[i] = energy, k, start, start + sizes[i]
    return chosen


def _kinds(name: str) -> Floats:
    acid = AMINO_ACID[name]
    roles = [(acid.hydrogens[atom] > 0) - (atom[0] == "O" or atom == "ND1") for atom in acid.atoms]
    return np.column_stack([[*map(acid.radius, acid.atoms)], [*map(is_polar, acid.atoms)], roles])


_KINDS = {name: _kinds(name) for name in AMINO_ACID}
