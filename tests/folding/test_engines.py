"""What every engine must do."""

import functools
import threading
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.stereochemistry import inverted_centres, overlap_score
from foldlink.core.errors import CancelledError
from foldlink.core.geometry import BINS, Geometry
from foldlink.core.progress import Progress
from foldlink.core.superposition import rmsd, superpose, tm_score
from foldlink.formats.coordinates import read_structure, write_pdb
from foldlink.formats.files import InputFile
from foldlink.molecule.ideal import ideal_backbone, ideal_geometry
from foldlink.molecule.residues import AMINO_ACID
from foldlink_folding.built_in import BuiltIn
from foldlink_folding.models import read_backbone, to_structure
from foldlink_folding.protocol import Target
from foldlink_folding.rosetta import Rosetta
from tests.support import pyrosetta, shared


@pytest.fixture(params=[BuiltIn, pyrosetta(Rosetta)])
def engine(request):
    return functools.partial(request.param, progress=Progress())


def best_of(folder, count):
    return min((folder.fold(index, 0) for index in range(count)), key=lambda d: d.energy).backbone


def fitted_rmsd(model, reference):
    return rmsd(superpose(model, reference).apply(model), reference)


def deposited(path, chain):
    structure = read_structure(InputFile.load(shared(path)))
    for other in {c.name for c in structure[0]} - {chain}:
        structure[0].remove_chain(other)
    sequence, backbone = read_backbone(structure)
    return Target(sequence=sequence.residues, geometry=ideal_geometry(backbone)), backbone


@pytest.mark.parametrize("path", ["complex/4hhb.pdb.gz", "fold/1QYS_A/native.pdb.gz"])
def test_ideal_geometry_folds_back_to_a_sound_model_of_the_right_hand(engine, path):
    target, native = deposited(path, "A")
    folder = engine(target)

    model = folder.relax(best_of(folder, 5), 0)

    trace = np.array([atoms[1] for atoms in model.residues])
    assert fitted_rmsd(trace, native[:, 1]) < 1.0
    assert tm_score(trace, -native[:, 1]) < 0.5
    structure = to_structure(target.sequence, model.residues)
    assert inverted_centres(structure) == 0
    assert overlap_score(structure) < 10


def test_every_residue_gets_all_its_atoms_and_any_other_letter_a_cb(engine):
    letters = "GPEDVKAIWQHLCRNFYTMSXUG"
    helix = ideal_backbone(np.tile(np.radians([-63, -42, 180]), (len(letters), 1)))

    model = engine(Target(sequence=letters, geometry=ideal_geometry(helix))).relax(helix, 0)

    structure = to_structure(letters, model.residues)
    *usual, unknown, selenocysteine, last = structure[0][0]
    for residue in usual:
        acid = AMINO_ACID[residue.name]
        assert tuple(atom.name for atom in residue) == acid.atoms
        assert all(1.2 < residue[a][0].pos.dist(residue[b][0].pos) < 1.9 for a, b in acid.bonds)
    assert [(r.name, len(r)) for r in (unknown, selenocysteine)] == [("UNK", 5), ("SEC", 5)]
    assert [atom.name for atom in last] == ["N", "CA", "C", "O", "OXT"]
    assert inverted_centres(structure) == 0


def test_the_three_disulfides_of_bpti_form(engine):
    target, native = deposited("interfaces/1EAW_bound.pdb.gz", "B")

    model = engine(target).relax(native, 0)

    assert model.disulfides == [(4, 54), (13, 37), (29, 50)]
    assert write_pdb(to_structure(target.sequence, model.residues)).count(b"SSBOND") == 3


def test_a_decoy_depends_on_its_seed_and_index_alone(engine, small):
    folder = engine(small)
    other, first = folder.fold(3, 7), folder.fold(4, 7)

    assert (engine(small).fold(4, 7).backbone == first.backbone).all()
    assert (folder.fold(4, 8).backbone != first.backbone).any()
    assert (other.backbone != first.backbone).any()


@pytest.mark.parametrize("kind", ["distance", "orientation"])
def test_one_kind_of_restraint_is_enough(engine, globin, kind):
    sequence, whole = globin
    target = Target(sequence=sequence.residues, geometry=ideal_geometry(whole), restraints=kind)

    backbone, native = best_of(engine(target), 5), whole[:, 1]

    assert fitted_rmsd(backbone[:, 1], native) < 3.0 < fitted_rmsd(backbone[:, 1], -native)


def test_false_links_cannot_wreck_a_fold(engine, globin):
    sequence, native = globin
    apart = np.linalg.norm(native[:, None, 1] - native[:, 1], axis=-1)
    far = np.random.default_rng(0).permutation(np.argwhere(np.triu(apart > 30)))[:5]
    links = np.column_stack([far, np.full(5, 10.0)])
    target = Target(sequence=sequence.residues, geometry=ideal_geometry(native), links=links)

    assert fitted_rmsd(best_of(engine(target), 3)[:, 1], native[:, 1]) < 1.0


def test_a_link_draws_together_what_the_geometry_leaves_open(engine):
    shape = (40, 40, 1)
    blank = Geometry(**{key: np.tile(np.eye(n, dtype="f4")[0], shape) for key, n in BINS.items()})
    free = Target(sequence="GSKGTS" * 6 + "GSKG", geometry=blank)

    def span(target):
        backbone = best_of(engine(target), 3)
        return np.linalg.norm(backbone[2, 1] - backbone[38, 1])

    assert span(replace(free, links=np.array([[2, 38, 10.0]]))) < 12 < span(free)


def test_cancelling_stops_the_work(engine, small):
    progress = Progress()
    folder = engine(small, progress=progress)
    threading.Timer(0.2, progress.cancel).start()

    with pytest.raises(CancelledError):
        best_of(folder, 100_000)
