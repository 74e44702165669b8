"""Refinement of a chain: its hybrids, its pool, and which chains get it."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foldlink.core.effort import EFFORTS
from foldlink.core.folding import FoldingSettings
from foldlink.core.geometry import DISTANCE_CENTRES, Geometry
from foldlink.core.superposition import rmsd, superpose
from foldlink.molecule.ideal import ideal_backbone, ideal_geometry
from foldlink.molecule.internal import PSI, backbone_torsions
from foldlink.plan.decoys import REFINEMENT_ROUNDS, choose_pool, refinement_threshold
from foldlink_folding import api
from foldlink_folding.consensus import mean_structure, with_consensus
from foldlink_folding.hybridization import Hybridizer
from foldlink_folding.models import read_backbone
from foldlink_folding.protocol import Target
from tests.support import pyrosetta


def bent(backbone, residue, degrees=150):
    torsions = backbone_torsions(backbone)
    torsions[residue, PSI] += np.radians(degrees)
    return ideal_backbone(torsions)


def deviation(model, reference):
    return rmsd(superpose(model[:, 1], reference[:, 1]).apply(model[:, 1]), reference[:, 1])


@pytest.mark.parametrize("engine", ["built-in", pyrosetta("rosetta")])
def test_hybrids_of_misfolded_decoys_find_the_fold(engine, globin, small):
    native, settings = globin[1][:40], FoldingSettings(engine=engine)
    mirror = ideal_backbone(-backbone_torsions(native))
    pool = [mirror, bent(native, 8), bent(native, 30)]

    found = api.refine_decoys(small.sequence, small.geometry, pool, range(8), settings=settings)
    again = api.refine_decoys(small.sequence, small.geometry, pool, [5], settings=settings)

    assert min(deviation(decoy, native) for decoy in pool) > 3
    assert deviation(read_backbone(found.hybrids[0].structure)[1], native) < 1
    assert again.hybrids[0].energy == next(h.energy for h in found.hybrids if h.index == 5)


def test_hybrids_mix_their_parents_and_are_perturbed_where_those_disagree(globin):
    sequence, native = globin[0].residues, globin[1]
    torsions = backbone_torsions(native)
    loose = torsions + 0.002  # The same shape, but its torsions can be told apart.
    loose[125:, PSI] += 2
    target = Target(sequence=sequence, geometry=ideal_geometry(native))
    hybridizer = Hybridizer(target, [ideal_backbone(torsions), ideal_backbone(loose)])

    phi = np.array([hybridizer.propose(np.random.default_rng(k))[1:, 0] for k in range(100)])

    first, second = (np.isclose(phi, parent[1:, 0], atol=1e-6) for parent in (torsions, loose))
    assert (first.any(axis=1) & second.any(axis=1)).mean() > 0.9
    drawn = ~(first | second)
    assert drawn[:, 127:].mean() > 4 * drawn[:, :60].mean()


def test_the_consensus_narrows_a_vague_distance_and_keeps_its_probability_of_contact(globin):
    native = globin[1][:20]
    geometry = ideal_geometry(native)
    peak = DISTANCE_CENTRES[geometry.dist[2, 9, 1:].argmax()]
    geometry.dist[2, 9] = np.r_[0.28, np.full(36, 0.02)]

    narrowed = with_consensus(geometry, [native]).dist[2, 9]

    assert (narrowed[0], narrowed.sum()) == pytest.approx((0.28, 1))
    assert narrowed[1:][np.abs(DISTANCE_CENTRES - peak) <= 2].sum() > 0.68


def test_the_mean_cancels_noise_and_ignores_an_arm_that_few_decoys_have_elsewhere(globin):
    native, rng = globin[1][:80], np.random.default_rng(0)
    decoys = [*[native] * 8, bent(native, 64), bent(native, 64), ideal_backbone(np.ones((80, 3)))]
    turns = Rotation.random(len(decoys), rng=rng).as_matrix()
    noisy = (np.array(decoys)[:, :, 1] + rng.normal(0, 0.6, (len(decoys), 80, 3))) @ turns

    mean = mean_structure(noisy)

    assert rmsd(superpose(noisy[0], native[:, 1]).apply(noisy[0]), native[:, 1]) > 0.9
    assert rmsd(superpose(mean, native[:, 1]).apply(mean), native[:, 1]) < 0.45


def test_a_hybrid_is_relaxed_towards_its_pool_where_the_prediction_is_vague(globin, small):
    native = globin[1][:40]
    vague = {name: array.copy() for name, array in vars(small.geometry).items()}
    across = np.not_equal.outer(*[np.arange(40) < 20] * 2)
    for array in vague.values():
        array[across] = 1 / array.shape[-1]
    arguments = small.sequence, Geometry(**vague), [bent(native, 19, 25)]

    alone, guided = (
        api.relax_backbones(*arguments, peers=[native, native + 1], pool=pool).models[0]
        for pool in ([], [native])
    )

    assert deviation(read_backbone(alone.structure)[1], native) > 1.2
    assert deviation(read_backbone(guided.structure)[1], native) < 0.7


def test_the_pool_prefers_decoys_that_differ_and_less_so_in_the_last_round(globin):
    native = globin[1][:40]
    near = native + np.random.default_rng(0).normal(0, 0.5, native.shape)
    ranked = [backbone[:, 1] for backbone in (native, native + 5, near, bent(native, 20))]

    assert choose_pool(ranked, 2, 0) == [0, 3]
    assert choose_pool(ranked, 2, REFINEMENT_ROUNDS) == [0, 2]
    assert choose_pool(ranked, 3, 0) == [0, 1, 3]


@pytest.mark.parametrize(
    ("effort", "residues", "requested", "expected"),
    [
        ("paper", 250, False, 0.6),
        ("paper", 251, False, None),
        ("standard", 100, False, None),
        ("fast", 900, True, 0),
    ],
)
def test_paper_effort_refines_the_chains_that_the_paper_does(effort, residues, requested, expected):
    assert refinement_threshold(EFFORTS[effort], residues, requested=requested) == expected
