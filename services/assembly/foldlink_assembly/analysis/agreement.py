"""Comparing models of one complex, whose chains differ in shape and come in any order."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.special import expit

from foldlink.core.arrays import Floats, Ints
from foldlink.core.superposition import superpose
from foldlink_assembly.evidence.predicted_models import MeasuredModel, PredictedInterface, sureness

_NEAR_WITHIN = 12.0  # Å between the Cα atoms of two residues that face each other
# The cosine between two interfaces' sets of such pairs at which they are as likely one pose as two.
# It lies where DockQ between the two falls below acceptable.
_SAME_POSE_FROM = 0.45
_SAME_POSE_WIDTH = 0.06  # The width of that step.
_NUMBERS_IN_CHAIN = 1 << 16  # More than the residue numbers of a chain.
_NUMBERS = 1 << 24  # More than those of all the chains of a subunit.


def joining_interfaces(model: MeasuredModel) -> list[PredictedInterface]:
    """Return the largest interfaces that hold a model together: a spanning tree of its chains."""
    groups = DisjointSet(range(len(model.bodies)))
    return [interface for interface in model.interfaces if groups.merge(*interface.bodies)]


def same_pose(models: Sequence[MeasuredModel], proteins: Sequence[int]) -> Floats:
    """Say how far each two models have one pose, by the residues that face each other.

    That needs no superposition, so tails and loose domains do not disturb it. Two models are as
    alike as the least alike of the interfaces that hold either of them together.

    Args:
        models: Their bodies are the same chains, in the same order.
        proteins: For each body, a number that the copies of one protein share.

    Returns:
        (n_models, n_models) from 0 to 1, and 1 on the diagonal.
    """
    facing: dict[tuple[int, int], list[tuple[int, Ints, Floats]]] = defaultdict(list)
    joined_by: dict[tuple[int, int], set[int]] = defaultdict(set)
    for place, model in enumerate(models):
        joining = joining_interfaces(model)
        for interface in model.interfaces:
            first, second = sorted(interface.bodies, key=proteins.__getitem__)
            kind = proteins[first], proteins[second]
            pairs = _facing(model, (first, second), kind[0] == kind[1])
            facing[kind].append((place, *pairs))
            if interface in joining:
                joined_by[kind].add(place)
    least = np.ones((len(models), len(models)))
    for kind, holders in joined_by.items():
        places, keys, weights = zip(*facing[kind], strict=True)
        rows = np.repeat(places, [len(some) for some in keys])
        distinct, columns = np.unique(np.concatenate(keys), return_inverse=True)
        shape = len(models), len(distinct)
        vectors = sparse.csr_array((np.concatenate(weights), (rows, columns)), shape=shape)
        products = (vectors @ vectors.T).toarray()
        norms = np.sqrt(products.diagonal()).clip(1e-9)
        matters = np.isin(np.arange(len(models)), list(holders))
        cosines = np.where(matters[:, None] | matters, products / np.outer(norms, norms), 1.0)
        least = np.minimum(least, cosines)
    same: Floats = expit((least - _SAME_POSE_FROM) / _SAME_POSE_WIDTH)
    np.fill_diagonal(same, 1.0)
    return same


def _facing(model: MeasuredModel, bodies: tuple[int, int], are_copies: bool) -> tuple[Ints, Floats]:
    """Return (n_pairs,) a key and a weight for each two residues that lie near each other."""
    first, second = (model.bodies[body] for body in bodies)
    trees = [KDTree(model.trace(body)) for body in bodies]
    near = trees[0].sparse_distance_matrix(trees[1], _NEAR_WITHIN, output_type="ndarray")
    ours, theirs = (_numbers(model, body) for body in bodies)
    numbers = np.column_stack([ours[near["i"]], theirs[near["j"]]])
    if are_copies:
        numbers.sort(axis=1)
    weights = sureness(first)[near["i"]] * sureness(second)[near["j"]]
    return numbers[:, 0] * _NUMBERS + numbers[:, 1], weights


def _numbers(model: MeasuredModel, body: int) -> Ints:
    return np.array([part * _NUMBERS_IN_CHAIN + one.number for part, one in model.rows(body)])


def chain_rmsds(best: MeasuredModel, other: MeasuredModel, proteins: Sequence[int]) -> Floats:
    """Compare each chain of one model with the nearest of its copies in another.

    The largest chain is superposed, on each of its copies in turn. Residues count by how sure their
    places are.

    Returns:
        (n_bodies,) Cα RMSDs in Å, in the order of the bodies of `best`.
    """
    copies: Mapping[int, list[int]] = {
        protein: [body for body, own in enumerate(proteins) if own == protein]
        for protein in proteins
    }
    shared = {}
    for protein, bodies in copies.items():
        chains = [model.bodies[body] for model in (best, other) for body in bodies]
        rows = [model.rows(body) for model in (best, other) for body in bodies]
        common = [residue for residue in rows[0] if all(residue in own for own in rows)]
        picks = [[own[residue] for residue in common] for own in rows]
        traces = [model.trace(body) for model in (best, other) for body in bodies]
        points = np.array([trace[k] for trace, k in zip(traces, picks, strict=True)])
        weights = np.mean([sureness(b)[k] for b, k in zip(chains, picks, strict=True)], axis=0)
        if common:
            shared[protein] = points[: len(bodies)], points[len(bodies) :], weights / weights.sum()
    if not shared:
        return np.zeros(len(proteins))
    fixed, candidates, weights = max(shared.values(), key=lambda parts: len(parts[2]))
    found = np.zeros((len(candidates), len(proteins)))
    for rmsds, candidate in zip(found, candidates, strict=True):
        transform = superpose(candidate, fixed[0], weights)
        for protein, (ours, theirs, own_weights) in shared.items():
            moved = transform.apply(theirs.reshape(-1, 3)).reshape(theirs.shape)
            flat = [(x * np.sqrt(own_weights)[:, None]).reshape(len(x), -1) for x in (ours, moved)]
            squares = cdist(*flat, "sqeuclidean")
            rmsds[copies[protein]] = np.sqrt(squares[linear_sum_assignment(squares)])
    closest: Floats = found[np.square(found).sum(axis=1).argmin()]
    return closest
