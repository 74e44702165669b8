"""Ways in which a sample may differ from its model: a domain has moved, or there is another copy.

They are drawn without a look at the violated links, so that chance can be judged fairly.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.assembly import Cause
from foldlink.molecule.contact_network import ContactNetwork, components, sweeps
from foldlink.molecule.domains import MIN_BODY_RESIDUES, without_fragments

STRAIN = 3.0  # Å past its bound that a true link can be in a structure that only breathes.

# A joint's firmness is its contacts for each (residues of the smaller side) ** (2/3), which stands
# for that side's surface. A cut through a domain's core has over 4.
_MAX_FIRMNESS = 3.5
_SLOW_MODES = 3
_HINGE_MOTIONS = 1000
_MAX_TURN = np.radians(120)
_HINGE_SHIFT = 3.0  # Å, the standard deviation along each axis.
_HINGE_PLAY = 8  # Residues. A cut can fall anywhere on a linker, and so can the hinge.
_MAX_STRETCH = 14.0  # Å that a linker of five residues can give.
_CELL = 4.0  # Å. A Cα atom in the same cube as another overlaps it.
_PROBES = 64  # Residues of a moved part that are checked for overlap.
_MAX_OVERLAP = 0.06  # Their share. A part that is wholly buried in another has 0.4.
_COPY_POSES = 2000
_FACE_SHARE = 0.1  # The residues that lie farthest in a direction make a subunit's face there.
_FACE_GAP = 6.0  # The mean distance between faces that touch, Å.
_FACE_SHIFT = 4.0  # Its standard deviation, Å.


class Pairs(NamedTuple):
    """Links as arrays.

    Attributes:
        ends: (n_links, 2) indices of residues.
        bounds: (n_links,) the longest Cα distance that satisfies each, Å.
    """

    ends: Ints
    bounds: Floats

    def take(self, rows: Ints | Bools) -> "Pairs":
        """Select some of the links."""
        return Pairs(self.ends[rows], self.bounds[rows])

    def excess(self, ca: Floats) -> Floats:
        """Return (n_links,) how far each is past its bound in Å; negative if within it."""
        excess: Floats = np.linalg.norm(np.subtract(*ca[self.ends.T]), axis=1) - self.bounds
        return excess


@dataclass(frozen=True, kw_only=True, eq=False)
class Rearrangements:
    """Other places for one part of a structure.

    Attributes:
        cause: What it would mean if the part lay in one of them.
        ca: (n_residues, 3) Cα coordinates of the whole structure, Å.
        moved: (n_residues,) the part.
        against: (n_residues,) the residues that it is placed against. For a copy, the original's.
        rotations: (n_places, 3, 3) applied to the part first.
        translations: (n_places, 3) applied next, Å.
        firmness: That of the joint that must give; None if the part is a copy, and has no joint.
    """

    cause: Cause
    ca: Floats
    moved: Bools
    against: Bools
    rotations: Floats
    translations: Floats
    firmness: float | None = None

    def involves(self, links: Pairs) -> Bools:
        """Return (n_links,) whether each link joins the part to what it is placed against."""
        joins = self.moved[links.ends] & self.against[links.ends[:, ::-1]]
        return np.asarray(joins.any(axis=1))

    def take(self, places: Ints | Bools) -> "Rearrangements":
        """Select some of the places."""
        return replace(
            self, rotations=self.rotations[places], translations=self.translations[places]
        )

    def excess(self, links: Pairs) -> Floats:
        """Return (n_links, n_places) how far each link is past its bound from each place, Å.

        It is infinite for a link that does not join the part to what it is placed against.
        """
        excess = np.full((len(links.bounds), len(self.rotations)), np.inf, dtype=np.float32)
        for mobile, fixed in (links.ends.T, links.ends.T[::-1]):
            rows = self.moved[mobile] & self.against[fixed]
            ends = _placed(self.ca[mobile[rows]], self.rotations, self.translations)
            ends -= self.ca[fixed[rows], None]
            lengths = np.sqrt(np.einsum("lpx,lpx->lp", ends, ends))
            excess[rows] = np.minimum(excess[rows], lengths - links.bounds[rows, None])
        return excess


def hinge_motions(
    network: ContactNetwork, subunits: Ints, satisfied: Pairs, rng: np.random.Generator
) -> Iterator[Rearrangements]:
    """Turn each loosely held part about its joint, without tearing a chain or entering the rest.

    Args:
        network: The structure.
        subunits: (n_residues,) a number that the residues of one subunit share.
        satisfied: The links that the structure satisfies. A motion that breaks one of them can
            only be another state, beside the structure's own.
        rng: For the motions.
    """
    axes = Rotation.random(_HINGE_MOTIONS, rng).apply([0, 0, 1])
    turns = Rotation.from_rotvec(axes * rng.uniform(0, _MAX_TURN, (_HINGE_MOTIONS, 1)))
    rotations = turns.as_matrix()
    offsets = rng.integers(-_HINGE_PLAY, _HINGE_PLAY + 1, _HINGE_MOTIONS)
    shifts = rng.normal(0, _HINGE_SHIFT, (_HINGE_MOTIONS, 3))
    cells = _cells(network.ca)
    for moved, firmness in loose_parts(network, subunits):
        hinges = _hinges(network, moved, offsets)
        pivots = hinges.mean(axis=0) if len(hinges) else _middle_of_joint(network, moved)
        translations = pivots + shifts - turns.apply(pivots)
        after = np.einsum("pxy,hpy->hpx", rotations, hinges) + translations
        sound = np.flatnonzero((np.linalg.norm(after - hinges, axis=2) <= _MAX_STRETCH).all(axis=0))
        probes = network.ca[moved][:: 1 + moved.sum() // _PROBES]
        probed = _cells(_placed(probes, rotations[sound], translations[sound]))
        sound = sound[np.isin(probed, cells[~moved]).mean(axis=0) <= _MAX_OVERLAP]

        motions = Rearrangements(
            cause=Cause.MOVED_DOMAIN,
            ca=network.ca,
            moved=moved,
            against=~moved,
            rotations=rotations[sound],
            translations=translations[sound],
            firmness=firmness,
        )
        across = satisfied.take(motions.involves(satisfied))
        keeps = motions.excess(across).max(axis=0, initial=0) <= STRAIN
        yield motions.take(keeps)
        yield replace(motions.take(~keeps), cause=Cause.ANOTHER_STATE)


def copy_poses(
    ca: Floats, subunits: Ints, couples: Ints, rng: np.random.Generator
) -> Iterator[Rearrangements]:
    """Lay a further copy of a subunit against itself or another, face to face in all directions.

    Args:
        ca: (n_residues, 3) Cα coordinates, Å.
        subunits: (n_residues,) a number that the residues of one subunit share.
        couples: (n_couples, 2) the numbers of the subunits to lay against each other.
        rng: For the poses.
    """
    frames, spins = (Rotation.random(_COPY_POSES, rng) for _ in range(2))
    directions, own_directions = frames.apply([0, 0, 1]), spins.apply([0, 0, 1])
    # A half-turn about the x axis of a frame reverses its direction, so that two faces meet.
    facing = frames * Rotation.from_rotvec([np.pi, 0, 0])
    any_way, twofold = (facing * spins.inv()).as_matrix(), (facing * frames.inv()).as_matrix()
    gaps = _FACE_GAP * directions + rng.normal(0, _FACE_SHIFT, directions.shape)
    faces = {
        subunit: [_faces(ca[subunits == subunit], ways) for ways in (directions, own_directions)]
        for subunit in np.unique(couples)
    }
    for couple in couples:
        copied, fixed = sorted(couple, key=lambda subunit: (subunits == subunit).sum())
        rotations, own_faces = any_way, faces[copied][1]
        if copied == fixed:  # Most homodimers have a twofold axis.
            is_twofold = np.arange(_COPY_POSES)[:, None] % 2 == 0
            rotations = np.where(is_twofold[..., None], twofold, any_way)
            own_faces = np.where(is_twofold, *faces[copied])
        yield Rearrangements(
            cause=Cause.ANOTHER_COPY if copied == fixed else Cause.ANOTHER_STATE,
            ca=ca,
            moved=subunits == copied,
            against=subunits == fixed,
            rotations=rotations,
            translations=faces[fixed][0] + gaps - np.einsum("pxy,py->px", rotations, own_faces),
        )


def _hinges(network: ContactNetwork, moved: Bools, offsets: Ints) -> Floats:
    """Return (n_hinges, n_offsets, 3) Cα atoms near where the main chain enters a part, Å."""
    before = np.flatnonzero(network.is_bonded & (moved[:-1] != moved[1:]))[:, None]
    near = (before + np.where(moved[before], -offsets, offsets)).clip(0, len(network) - 1)
    return network.ca[np.where(network.chains[near] == network.chains[before], near, before)]


def _middle_of_joint(network: ContactNetwork, moved: Bools) -> Floats:
    """Return the (3,) middle of a part's contacts with the rest, or its own if it has none."""
    joint = network.pairs[moved[network.pairs].sum(axis=1) == 1].ravel()
    middle: Floats = network.ca[joint if len(joint) else moved].mean(axis=0)
    return middle


def _placed(points: Floats, rotations: Floats, translations: Floats) -> Floats:
    """Return (n_points, n_places, 3) where each transform puts each of (n_points, 3) points."""
    turned = points @ rotations.reshape(-1, 3).T
    placed: Floats = turned.reshape(len(points), len(rotations), 3) + translations
    return placed


def _cells(points: Floats) -> Ints:
    """Give (..., 3) points the (...) numbers of the cubes that they lie in."""
    numbers: Ints = np.floor(points / _CELL).astype(np.int64) @ [1 << 40, 1 << 20, 1]
    return numbers


def _faces(ca: Floats, directions: Floats) -> Floats:
    """Return (n_directions, 3) the middle of the residues that lie farthest in each direction."""
    sample = ca[:: 1 + len(ca) // (4 * _PROBES)]
    count = 1 + int(_FACE_SHARE * len(sample))
    farthest = np.argpartition(directions @ sample.T, -count, axis=1)[:, -count:]
    middles: Floats = sample[farthest].mean(axis=1)
    return middles


def loose_parts(network: ContactNetwork, subunits: Ints) -> Iterator[tuple[Bools, float]]:
    """Yield (n_residues,) each chain or domain that its subunit holds loosely, and how firmly."""
    graph, seen = network.graph(np.ones(len(network.pairs))), set()
    for subunit in np.unique(subunits):
        is_member = subunits == subunit
        members = np.flatnonzero(is_member)
        inner = network.pairs[is_member[network.pairs].all(axis=1)]
        chains = [members[network.chains[members] == k] for k in np.unique(network.chains[members])]
        # Between the chains of a subunit, the slow modes can miss a domain of one of them.
        wholes = [members, *chains] if len(chains) > 1 else [members]
        for side in (*chains, *(side for whole in wholes for side in _sides(graph, whole))):
            labels = np.isin(np.arange(len(network)), side) + 2 * ~is_member
            labels = without_fragments(network, labels)
            moved = is_member & (labels == np.bincount(labels[side]).argmax())
            if 2 * moved.sum() > len(members):
                moved = is_member & ~moved
            if moved.sum() >= MIN_BODY_RESIDUES and (key := moved.tobytes()) not in seen:
                seen.add(key)
                firmness = (moved[inner].sum(axis=1) == 1).sum() / moved.sum() ** (2 / 3)
                if firmness <= _MAX_FIRMNESS:
                    yield moved, float(firmness)


def _sides(graph: sparse.csr_array, members: Ints) -> Iterator[Ints]:
    """Halve some residues again and again at the weakest joint, and yield each joint's sides."""
    pending = components(graph, members)
    while pending:
        part = pending.pop()
        yield part
        if len(part) < 2 * MIN_BODY_RESIDUES:
            continue
        smaller = np.minimum(np.arange(1, len(part)), np.arange(1, len(part))[::-1])
        joints = []
        for sweep in sweeps(graph, part, _SLOW_MODES):
            firmness = sweep.cut_weights / smaller ** (2 / 3)
            firmness[smaller < MIN_BODY_RESIDUES] = np.inf
            joints.append((firmness.min(), np.split(sweep.order, [firmness.argmin() + 1])))
        joints = sorted((j for j in joints if j[0] <= _MAX_FIRMNESS), key=lambda joint: joint[0])
        yield from (min(sides, key=len) for _, sides in joints[1:])
        for side in joints[0][1] if joints else ():
            pending += components(graph, np.sort(side))
