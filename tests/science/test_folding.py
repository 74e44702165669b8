from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.spatial import KDTree

from foldlink.core.geometry import BINS, Geometry
from foldlink.core.progress import Progress
from foldlink.core.superposition import rmsd, superpose, tm_score
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.formats.npz import read_geometry
from foldlink_folding import kernel
from foldlink_folding.backbone import to_structure, to_torsions
from foldlink_folding.kernel import Weights
from foldlink_folding.protocol import Folder, random_start
from foldlink_folding.restraints import build_restraints
from tests.ideal import backbone, ideal_geometry
from tests.support import STRUCTURES, shared

EVERY_PAIR = range(1, 10_000)
NO_WEIGHTS = Weights(0.0, 0.0, 0.0, 0.0, 0.0)


@pytest.fixture(scope="module")
def small():
    """The letters, torsions and ideal geometry of 40 residues."""
    structure = read_structure(InputFile.load(STRUCTURES[0]))
    sequence, torsions = to_torsions(structure)
    atoms = [positions[:40] for positions in backbone(structure, "A")]
    return sequence.letters[:40], torsions[:40], ideal_geometry(*atoms)


@pytest.mark.parametrize("term", Weights._fields)
def test_the_gradient_matches_finite_differences(small, term):
    letters, torsions, geometry = small
    torsions = torsions + np.random.default_rng(1).normal(0, 0.25, torsions.shape)
    has_cb = np.array([letter != "G" for letter in letters])
    terms = build_restraints(geometry).select(0.05, EVERY_PAIR)
    weights = NO_WEIGHTS._replace(**{term: 1.0})

    def energy(index, step):
        moved = torsions.copy()
        moved[index] += step
        return kernel.evaluate(moved, has_cb, terms, weights)[0]

    _, gradient = kernel.evaluate(torsions, has_cb, terms, weights)

    numeric = [(energy(k, 1e-6) - energy(k, -1e-6)) / 2e-6 for k in np.ndindex(torsions.shape)]
    assert np.abs(gradient).max() > 0.1
    assert gradient.ravel() == pytest.approx(numeric, rel=1e-4, abs=1e-3)


def test_repulsion_misses_no_overlap(small):
    terms = build_restraints(small[2]).select(2.0, EVERY_PAIR)
    for seed in range(5):
        torsions = random_start(150, np.random.default_rng(seed))
        atoms = kernel.build_chain(torsions).reshape(-1, 3)
        radii, residue = np.tile(kernel._RADII, 150), np.repeat(np.arange(150), 5)
        overlap = radii[:, None] + radii - np.linalg.norm(atoms[:, None] - atoms, axis=-1)
        expected = (overlap.clip(0) ** 2)[residue[:, None] + 2 <= residue].sum()

        energy, _ = kernel.evaluate(
            torsions, np.ones(150, bool), terms, NO_WEIGHTS._replace(repulsion=1.0)
        )

        assert energy == pytest.approx(expected)


def test_a_built_chain_has_its_torsions_and_l_amino_acids():
    torsions = random_start(12, np.random.default_rng(0))

    atoms = kernel.build_chain(torsions)

    _, measured = to_torsions(to_structure("A" * 12, atoms))
    assert np.abs(np.sin((measured - torsions).ravel()[1:-2] / 2)).max() < 0.005
    n, c, cb = (atoms[:, k] - atoms[:, 1] for k in (0, 2, 4))
    assert (np.cross(n, c) * cb).sum(axis=1) == pytest.approx(2.5, abs=0.15)  # −2.5 for D
    assert np.linalg.norm(np.diff(atoms[:, 1], axis=0), axis=1) == pytest.approx(3.8, abs=0.02)


def test_restraints_agree_with_the_energies_that_rosetta_stored():
    structure = read_structure(InputFile.load(shared("rosetta/model.pdb")))
    geometry = read_geometry(InputFile.load(shared("rosetta/T1008.npz")), 80)
    has_cb = np.array([residue.name != "GLY" for residue in structure[0][0]])
    atoms = np.array(
        [
            [(r.find_atom(name, "*") or r["O"][0]).pos.tolist() for name in kernel.ATOM_NAMES]
            for r in structure[0][0]
        ]
    )

    terms = build_restraints(geometry).select(0.15, EVERY_PAIR, has_cb)

    assert [(terms.curves[:, k] >= 0).sum() for k in (0, 1, [2, 3], [4, 5])] == [
        2460,
        1830,
        3598,
        3256,
    ]
    for term, stored in {"distance": -47665 / 5, "dihedral": -17441.3, "angle": -18669.9}.items():
        weights = NO_WEIGHTS._replace(**{term: 1.0})
        energy = kernel._restraint_energy(atoms, terms, weights, np.zeros((160, 2, 3)))
        assert energy == pytest.approx(stored, rel=1e-3)


@pytest.mark.parametrize("path", ["complex/4hhb.pdb.gz", "fold/1QYS_A/native.pdb.gz"])
def test_ideal_geometry_folds_back_to_the_structure_and_not_to_its_mirror_image(path):
    structure = read_structure(InputFile.load(shared(path)))
    n, ca, c = backbone(structure, "A")
    letters = structure[0]["A"].get_polymer().make_one_letter_sequence().upper().replace("-", "")
    folder = Folder(ideal_geometry(n, ca, c), letters, Progress())

    with ThreadPoolExecutor(2) as cores:
        best = folder.fold_range(range(6), 0, cores)[0]
    atoms, _ = folder.relax(to_torsions(to_structure(letters, best.atoms))[1])

    model = atoms[:, 1]
    assert rmsd(superpose(model, ca).apply(model), ca) < 1.0
    assert tm_score(model, ca) > 0.95
    assert tm_score(model, -ca) < 0.5
    overlaps = KDTree(atoms[:, :4].reshape(-1, 3)).query_pairs(2.0)
    assert all(abs(a // 4 - b // 4) <= 1 for a, b in overlaps)


def test_a_decoy_depends_on_its_seed_and_index_alone(small):
    letters, _, geometry = small
    folder = Folder(geometry, letters, Progress())

    with ThreadPoolExecutor(3) as cores:
        decoys = {decoy.index: decoy for decoy in folder.fold_range(range(15), 7, cores)}

    assert len({(decoy.cutoff, decoy.schedule) for decoy in decoys.values()}) == 15
    assert (folder.fold(4, 7).atoms == decoys[4].atoms).all()
    assert (folder.fold(4, 8).atoms != decoys[4].atoms).any()


def test_geometry_without_contacts_still_gives_a_chain():
    nothing = Geometry(
        **{key: np.tile(np.eye(n, dtype="f4")[0], (8, 8, 1)) for key, n in BINS.items()}
    )

    decoy = Folder(nothing, "A" * 8, Progress()).fold(0, 0)

    assert np.isfinite(decoy.atoms).all()
    assert nothing.contact_probability() == 0
