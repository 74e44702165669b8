import numpy as np
import pytest

from benchmarks import plain_kernel
from foldlink.molecule.ideal import ideal_backbone
from foldlink.molecule.internal import backbone_torsions, frames_of
from foldlink.molecule.kernel.chain import N, backbone_of, build_chain
from foldlink.molecule.packing import pack
from foldlink.molecule.residues import AMINO_ACID, POLAR_CONTACT, is_polar, residue_names
from foldlink_folding.kernel.minimizer import evaluate, workspace
from foldlink_folding.kernel.physics import EnergyWeights
from foldlink_folding.restraints import build_restraints
from foldlink_folding.spheres import centroid_chain, full_chain
from foldlink_folding.starts import TorsionSampler

NO_PHYSICS = EnergyWeights(0.0, 0.0, 0.0, 0.0, 0.0)
NO_LINKS = np.empty((0, 3))


@pytest.fixture(scope="module")
def nothing(small):
    return build_restraints(small.geometry).select(2.0)


@pytest.fixture(scope="module")
def shaken(globin):
    return backbone_torsions(globin[1][:40]) + np.random.default_rng(1).normal(0, 0.2, (40, 3))


def energy_of(torsions, chain, terms, **weights):
    return evaluate(torsions, chain, NO_PHYSICS._replace(**weights), terms, workspace(terms))


def assert_gradient(function, torsions):
    def energy(index, step):
        moved = torsions.copy()
        moved[index] += step
        return function(moved)[0]

    gradient = function(torsions)[1]
    numeric = [(energy(k, 1e-6) - energy(k, -1e-6)) / 2e-6 for k in np.ndindex(torsions.shape)]
    assert np.abs(gradient).max() > 0.1
    assert gradient.ravel() == pytest.approx(numeric, rel=1e-4, abs=2e-3)


@pytest.mark.parametrize("term", EnergyWeights._fields)
def test_each_physical_gradient_matches_finite_differences(small, nothing, shaken, term):
    chain = centroid_chain(small.names, np.full(40, np.pi), np.array([[2, 35, 8.0]]))

    assert_gradient(lambda x: energy_of(x, chain, nothing, **{term: 1.0}), shaken)


@pytest.mark.parametrize("weights", np.eye(3).tolist())
def test_vectorized_restraints_match_a_plain_version_as_the_chain_moves(small, shaken, weights):
    chain = centroid_chain(small.names, np.full(40, np.pi), NO_LINKS)
    terms = build_restraints(small.geometry).select(0.05)._replace(weights=tuple(weights))
    assert_gradient(lambda x: plain_kernel.evaluate(x, chain, NO_PHYSICS, terms), shaken)
    pieces, rng = workspace(terms), np.random.default_rng(2)

    for size in (0.0, 0.001, 0.02, 1.0, 0.0):
        torsions = shaken + rng.normal(0, size, shaken.shape)
        energy, gradient = evaluate(torsions, chain, NO_PHYSICS, terms, pieces)

        expected, slopes = plain_kernel.evaluate(torsions, chain, NO_PHYSICS, terms)
        assert energy == pytest.approx(expected, abs=0.1)
        assert np.abs(gradient - slopes).max() < 2e-3 * np.abs(slopes).max()


@pytest.mark.parametrize("seed", range(3))
def test_repulsion_misses_no_overlap(globin, nothing, seed):
    names, rng = residue_names(globin[0].residues.replace("C", "S")), np.random.default_rng(seed)
    torsions = backbone_torsions(globin[1]) + rng.normal(0, 0.1, (len(names), 3))
    backbone = backbone_of(torsions)
    packing = pack(names, backbone, rng)
    atoms = np.vstack(packing.atoms(backbone))
    keys = [(i, AMINO_ACID[x], atom) for i, x in enumerate(names) for atom in AMINO_ACID[x].atoms]
    residue, radii, polar = np.array([(i, x.radius(a), is_polar(a)) for i, x, a in keys]).T
    contact = np.where(np.outer(polar, polar), POLAR_CONTACT, radii[:, None] + radii)
    overlap = (contact - np.linalg.norm(atoms[:, None] - atoms, axis=-1)).clip(0)
    chain = full_chain(names, packing, torsions[:, 2].copy(), NO_LINKS)

    energy, _ = energy_of(torsions, chain, nothing, repulsion=1.0)

    assert energy == pytest.approx((overlap**2)[residue[:, None] + 2 <= residue].sum())
    assert energy > 1


def test_a_helix_has_a_hydrogen_bond_for_each_turn_and_a_strand_has_none(nothing):
    def bonds(names, phi, psi):
        torsions = np.tile(np.radians([phi, psi, 180]), (20, 1))
        chain = centroid_chain(names, torsions[:, 2].copy(), NO_LINKS)
        return -energy_of(torsions, chain, nothing, hydrogen_bond=1.0)[0]

    assert 12 < bonds(["ALA"] * 20, -62, -42) < 18
    assert bonds(["ALA"] * 20, -120, 130) == bonds(["PRO"] * 20, -62, -42) == 0


def test_ramachandran_preferences_depend_on_the_residue(nothing):
    def cost(name, phi, psi):
        torsions = np.tile(np.radians([phi, psi, 180]), (5, 1))
        chain = centroid_chain([name] * 5, torsions[:, 2].copy(), NO_LINKS)
        return energy_of(torsions, chain, nothing, ramachandran=1.0)[0] / 5

    assert cost("GLY", 80, 10) < 1 < 5 < cost("VAL", 80, 10)
    assert cost("VAL", -120, 130) < 1 < 5 < cost("PRO", -120, 130)
    assert cost("ASN", 55, 40) < cost("ILE", 55, 40) - 3


def test_a_built_chain_has_its_torsions_and_frames_even_when_long():
    torsions = np.random.default_rng(0).uniform(-np.pi, np.pi, (1500, 3))

    placed = build_chain(torsions)

    backbone = placed[:, N : N + 9].reshape(-1, 3, 3)
    assert np.abs(np.sin((backbone_torsions(backbone) - torsions).ravel()[1:-2] / 2)).max() < 1e-9
    assert placed[:, :12] == pytest.approx(frames_of(backbone).reshape(-1, 12), abs=1e-6)
    assert backbone == pytest.approx(ideal_backbone(torsions), abs=1e-4)


def test_starts_follow_the_predicted_local_shape(small, globin):
    starts = TorsionSampler(small.geometry, small.names, "all")

    first, second = (starts.draw(np.random.default_rng(seed)) for seed in (0, 1))

    assert (np.cos(first - backbone_torsions(globin[1][:40]))[1:-1] > np.cos(0.6)).mean() > 0.8
    assert (first != second).any()
