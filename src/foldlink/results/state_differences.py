"""Which parts of a protein or a complex lie elsewhere in one state than in another."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import gemmi
import numpy as np

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Site
from foldlink.core.splits import MIN_ORIENTED_RESIDUES, format_ranges
from foldlink.core.states import MovedPart, StateDifference
from foldlink.core.structure import alpha_carbons, amino_acids, join
from foldlink.core.superposition import rmsd, superpose

if TYPE_CHECKING:
    from scipy.spatial.transform import RigidTransform

_SAME_SHAPE = 1.5  # Å within which a Cα atom moves with a part; about what two crystals differ by.
_MOVED_FROM = 3.0  # Å; chosen. A part that is displaced by less is still.
_ALIKE = 0.2  # Two parts move as one if that leaves less than this share of the motion; chosen.
_FEWEST_RESIDUES = 20  # Of a part, unless a whole chain has fewer; chosen.
_SEEDS = 40  # Stretches from which each part is grown; chosen.
_SMOOTHED_OVER = 9  # Residues, so that a part has no holes where it lies near a hinge's axis.


class _Pairing(NamedTuple):
    """The residues that two states share, with copies matched."""

    sites: list[Site]  # As the first state names them.
    first: Floats  # (n_residues, 3) Å
    second: Floats  # (n_residues, 3) Å


def compare_shapes(
    names: tuple[str, str], first: gemmi.Structure, second: gemmi.Structure
) -> StateDifference | None:
    """Find the parts that differ between two states; None if they have no residues in common."""
    if not (pairing := _pair_up(first, second)):
        return None
    sites, fixed, mobile = pairing
    largest, *others = _rigid_parts(pairing)
    laid = superpose(mobile[largest], fixed[largest]).apply(mobile)
    far = [part for part in others if rmsd(laid[part], fixed[part]) >= _MOVED_FROM]
    still = np.any([largest, *others], axis=0) & ~np.any([np.zeros_like(largest), *far], axis=0)
    still, *far = _without_holes([still, *_moving_together(far, laid, fixed)], sites)
    far.sort(key=lambda part: -np.square(laid[part] - fixed[part]).sum())
    moved = [
        MovedPart(
            residues=format_ranges(itertools.compress(sites, part), sites),
            rmsd=round(rmsd(laid[part], fixed[part]), 1),
            angle=round(math.degrees(superpose(laid[part], fixed[part]).rotation.magnitude()), 1),
        )
        for part in far
    ]
    return StateDifference(
        states=names,
        rmsd=round(rmsd(superpose(mobile, fixed).apply(mobile), fixed), 2),
        still=format_ranges(itertools.compress(sites, still), sites),
        moved=tuple(moved),
    )


def superposed(structures: Sequence[gemmi.Structure]) -> list[gemmi.Structure]:
    """Lay each state on the largest part that it shares with the first, which does not move."""
    laid = [structures[0]]
    for structure in structures[1:]:
        if pairing := _pair_up(structures[0], structure):
            largest = _rigid_parts(pairing)[0]
            transform = superpose(pairing.second[largest], pairing.first[largest])
            structure = join([structure], [transform])
        laid.append(structure)
    return laid


def _pair_up(first: gemmi.Structure, second: gemmi.Structure) -> _Pairing | None:
    """Match the residues of two states. Copies may have swapped their names between the two."""
    ours, theirs = alpha_carbons(first), alpha_carbons(second)
    chains: dict[str, list[tuple[Site, str]]] = defaultdict(list)
    for site, residue in amino_acids(first):
        if site in theirs:
            chains[site.chain].append((site, residue.name))
    if sum(map(len, chains.values())) < MIN_ORIENTED_RESIDUES:
        return None
    kinds: dict[object, list[str]] = defaultdict(list)
    for name, residues in chains.items():
        kinds[tuple((site.residue, kind) for site, kind in residues)].append(name)
    fixed, mobile = (
        {name: np.array([ca[site] for site, _ in own]) for name, own in chains.items()}
        for ca in (ours, theirs)
    )
    sites = [site for own in chains.values() for site, _ in own]
    pairings = (
        _Pairing(sites, np.vstack(list(fixed.values())), np.vstack([mobile[own[c]] for c in fixed]))
        for own in _namings(list(kinds.values()), fixed, mobile)
    )
    return min(pairings, key=lambda p: rmsd(superpose(p.second, p.first).apply(p.second), p.first))


def _namings(
    kinds: Sequence[Sequence[str]], fixed: dict[str, Floats], mobile: dict[str, Floats]
) -> Iterator[dict[str, str]]:
    """Yield ways to give each fixed chain a mobile copy: by name, and by place beside one chain."""
    from scipy.optimize import linear_sum_assignment  # Slow to import.

    yield {name: name for name in fixed}
    anchors = max(kinds, key=lambda copies: (len(fixed[copies[0]]), -len(copies)))
    for anchor in anchors if len(kinds) < len(fixed) else ():
        transform, naming = superpose(mobile[anchor], fixed[anchors[0]]), dict[str, str]()
        for copies in kinds:
            ours = np.array([fixed[name].mean(axis=0) for name in copies])
            theirs = transform.apply([mobile[name].mean(axis=0) for name in copies])
            _, chosen = linear_sum_assignment(np.square(ours[:, None] - theirs).sum(axis=2))
            naming |= {name: copies[k] for name, k in zip(copies, chosen, strict=True)}
        yield naming


def _rigid_parts(pairing: _Pairing) -> list[Bools]:
    """Divide the residues into (n_residues,) masks of parts with one shape, the largest first.

    A residue of a segment that has changed its shape is in none.
    """
    chains = np.unique([site.chain for site in pairing.sites], return_inverse=True)[1]
    fewest = int(np.clip(np.bincount(chains).min(), MIN_ORIENTED_RESIDUES, _FEWEST_RESIDUES))
    free, errors = np.ones(len(chains), bool), []
    while free.sum() >= fewest:
        found = _errors(pairing, _largest_part(pairing, np.flatnonzero(free), fewest))
        if (free & (found < _SAME_SHAPE)).sum() < fewest:
            break
        errors.append(_smoothed(found, chains))
        free &= found >= _SAME_SHAPE
    nearest = np.array([*errors, np.full(len(chains), _MOVED_FROM)]).argmin(axis=0)
    parts = [part for k in range(len(errors)) if (part := nearest == k).sum() >= fewest]
    return sorted(parts, key=lambda part: -part.sum()) or [np.ones(len(chains), bool)]


def _moving_together(parts: Sequence[Bools], laid: Floats, fixed: Floats) -> list[Bools]:
    """Join parts whose motion against each other is small beside that against the still part."""
    joined: list[Bools] = []
    for part in parts:
        for k, other in enumerate(joined):
            moved = superpose(laid[other], fixed[other]).apply(laid[part])
            if rmsd(moved, fixed[part]) < _ALIKE * rmsd(laid[part], fixed[part]):
                joined[k] = other | part
                break
        else:
            joined.append(part)
    return joined


def _without_holes(parts: Sequence[Bools], sites: Sequence[Site]) -> list[Bools]:
    """Give each part the loops that leave it and return to it, whatever their shape."""
    owners = np.select(parts, list(range(len(parts))), -1)
    runs = itertools.groupby(range(len(sites)), lambda k: (sites[k].chain, owners[k]))
    stretches = [(key, list(rows)) for key, rows in runs]
    for (before, _), ((_, owner), rows), (after, _) in zip(
        stretches, stretches[1:], stretches[2:], strict=False
    ):
        if owner < 0 and before == after:
            owners[rows] = before[1]
    return [owners == k for k in range(len(parts))]


def _largest_part(pairing: _Pairing, free: Ints, width: int) -> "RigidTransform":
    """Grow stretches of some residues into parts, and return what superposes the largest."""
    first, second, grown = pairing.first[free], pairing.second[free], []
    for start in np.unique(np.linspace(0, len(free) - width, _SEEDS).astype(int)):
        members = np.arange(start, start + width)
        for _ in range(3):
            transform = superpose(second[members], first[members])
            errors = np.linalg.norm(transform.apply(second) - first, axis=1)
            if len(members := np.flatnonzero(errors < _SAME_SHAPE)) < width:
                break
        grown.append((len(members), transform))
        if 2 * len(members) > len(free):
            break
    return max(grown, key=lambda one: one[0])[1]


def _errors(pairing: _Pairing, transform: "RigidTransform") -> Floats:
    errors: Floats = np.linalg.norm(transform.apply(pairing.second) - pairing.first, axis=1)
    return errors


def _smoothed(values: Floats, chains: Ints) -> Floats:
    """Take the running median of (n_residues,) values within each chain."""
    from scipy.ndimage import median_filter  # Slow to import.

    pieces = np.split(values, np.flatnonzero(np.diff(chains)) + 1)
    return np.concatenate([median_filter(one, _SMOOTHED_OVER, mode="mirror") for one in pieces])
