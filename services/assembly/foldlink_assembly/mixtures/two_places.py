"""The one and the two places of a subunit that links alone ask for.

Docking to the links of two states often ends half way between them, where it satisfies most. The
links that it then leaves are of both. So two places are looked for together, among many rough ones
that only touch the other subunits.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link, Site
from foldlink.core.structure import alpha_carbons
from foldlink_assembly.evidence.yields import half_yield_of_link, yield_at
from foldlink_assembly.mixtures.likelihood import weights_of
from foldlink_assembly.parameters import Parameters
from foldlink_assembly.parameters.mixtures import Mixtures

_FARTHEST = 200  # Å; past it, all yields are alike.
_CHUNKS = 20  # Of the places, to bound the memory.


class RoughPlaces(NamedTuple):
    """A complex with one subunit in the best place by itself, and in the best two together."""

    alone: gemmi.Structure
    together: tuple[gemmi.Structure, gemmi.Structure]


def rough_places(
    structure: gemmi.Structure,
    mobile: Collection[str],
    links: Sequence[Link],
    parameters: Parameters,
    rng: np.random.Generator,
) -> RoughPlaces:
    """Move one subunit of a complex to where some links are likeliest.

    Args:
        structure: The complex.
        mobile: The chains of the subunit. The others stay.
        links: Between residues of the complex.
        parameters: The numbers that steer the search.
        rng: The source of all randomness.
    """
    mixtures, yields, ca = parameters.mixtures, parameters.fitted.yields, alpha_carbons(structure)
    own, others = (
        np.array([xyz for site, xyz in ca.items() if (site.chain in mobile) == moves])
        for moves in (True, False)
    )
    turns, shifts = _touching_places(own, others, mixtures, rng)

    def placed(site: Site) -> Floats:
        return turns @ ca[site] + shifts if site.chain in mobile else ca[site][None]

    lengths = np.full((len(turns), len(links)), np.inf, np.float32)
    for column, link in zip(lengths.T, links, strict=True):
        for one, other in link.pairs:
            np.minimum(column, np.linalg.norm(placed(one) - placed(other), axis=1), out=column)
    halves = np.array([half_yield_of_link(link, yields) for link in links], np.float32)
    ours, theirs = (rng.permutation(one)[: mixtures.reach_probes] for one in (own, others))
    in_reach = _mean_yields(ours @ turns.mT + shifts[:, None], theirs, float(np.median(halves)))
    odds = yield_at(lengths, halves) / in_reach[:, None] / mixtures.rough_floor
    weights = weights_of(links, parameters)
    kept = np.argsort(-np.log1p(odds) @ weights)[: mixtures.kept_places]
    pair = kept[list(_best_pair(odds[kept], weights, mixtures, rng))]
    alone, first, second = (
        _moved(structure, mobile, turns[k], shifts[k]) for k in (kept[0], *pair)
    )
    return RoughPlaces(alone, (first, second))


def _mean_yields(mobile: Floats, fixed: Floats, half: float) -> Floats:
    """Return (n_places,) means over all pairs of (n_places, n, 3) and (m, 3) points in Å."""
    by_whole = yield_at(np.arange(_FARTHEST + 1) + 0.5, half).astype(np.float32)
    means = [
        by_whole[cdist(some.reshape(-1, 3), fixed).astype(int).clip(max=_FARTHEST)]
        .reshape(len(some), -1)
        .mean(axis=1)
        for some in np.array_split(mobile, _CHUNKS)
    ]
    return np.concatenate(means)


def _best_pair(
    odds: Floats, weights: Floats, mixtures: Mixtures, rng: np.random.Generator
) -> tuple[int, int]:
    """Choose two of some places by turns, given each link's (n_places, n_links) odds in each."""
    pairs = {}
    for start in rng.choice(len(odds), mixtures.pair_starts):
        second = int(start)
        for _ in range(mixtures.pair_rounds):
            together = np.log1p((odds + odds[second]) / 2) @ weights
            first, second = second, int(together.argmax())
        pairs[first, second] = together[second]
    return max(pairs, key=pairs.__getitem__)


def _moved(
    structure: gemmi.Structure, chains: Collection[str], turn: Floats, shift: Floats
) -> gemmi.Structure:
    moved = structure.clone()
    transform = gemmi.Transform(gemmi.Mat33(turn.tolist()), gemmi.Vec3(*shift))
    for name in chains:
        moved[0][name].whole().transform_pos_and_adp(transform)
    return moved


def _touching_places(
    mobile: Floats, fixed: Floats, mixtures: Mixtures, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Lay random points of two surfaces face to face, and keep the places that overlap little.

    Returns:
        The (n, 3, 3) rotations of the (n_residues, 3) `mobile` points, and the (n, 3) shifts, Å.
    """
    (points, normals), (targets, facing) = (
        _surface_points(one, mixtures, rng) for one in (mobile, fixed)
    )
    # The half turn about the bisector of two directions takes one to the other.
    bisectors = (normals - facing) / np.linalg.norm(normals - facing, axis=1, keepdims=True)
    spins = Rotation.from_rotvec(facing * rng.uniform(0, 2 * np.pi, (len(facing), 1)))
    turns = spins * Rotation.from_rotvec(np.pi * bisectors)
    shifts = targets + mixtures.gap * facing - turns.apply(points)
    probes = rng.permutation(mobile)[: mixtures.overlap_probes]
    moved = probes @ turns.as_matrix().mT + shifts[:, None]
    nearest = KDTree(fixed).query(moved, distance_upper_bound=mixtures.overlap_within)[0]
    overlaps = np.isfinite(nearest).sum(axis=1)
    clear = overlaps <= np.median(overlaps)
    return turns.as_matrix()[clear], shifts[clear]


def _surface_points(
    ca: Floats, mixtures: Mixtures, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draw (n, 3) Cα atoms by how far they stand out of their neighbours, with that direction."""
    neighbours = KDTree(ca).query_ball_point(ca, mixtures.normal_within)
    outward = ca - np.array([ca[near].mean(axis=0) for near in neighbours])
    exposure = np.square(outward).sum(axis=1)
    drawn = rng.choice(len(ca), mixtures.rough_places, p=exposure / exposure.sum())
    directions = outward[drawn] + rng.normal(0, mixtures.tilt, (len(drawn), 3))
    return ca[drawn], directions / np.linalg.norm(directions, axis=1, keepdims=True)
