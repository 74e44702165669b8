"""A folded chain, fitted into a model of its complex."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foldlink import Client, InputError
from foldlink.core.crosslinks import Link, ResidueId, Site
from foldlink.core.geometry import Geometry
from foldlink.core.progress import Progress
from foldlink.core.structure import join, with_chain_names
from foldlink.core.superposition import rigid_transform, rmsd
from foldlink.molecule.internal import backbone_torsions, normalized
from foldlink_folding import api
from foldlink_folding.fitting import Fitter, _by_rotation_vector, surroundings_of
from foldlink_folding.kernel.surroundings import InterfaceWeights, Surroundings, interface_energy
from foldlink_folding.models import to_structure
from foldlink_folding.spheres import centroid_chain
from tests.support import HEADER, PEPTIDE, STRUCTURES


def test_the_gradients_are_those_of_the_interface_energy(globin, small):
    rng, torsions = np.random.default_rng(0), backbone_torsions(globin[1][:40])
    chain = centroid_chain(small.names, torsions[:, 2].copy(), small.links)
    atoms = np.column_stack([rng.normal(0, 8, (80, 3)), np.full(80, 1.7)])
    ends, polar = np.array([[30.0, 0, 0, 10], [0, 30, 0, 12]]), rng.random(80) < 0.3
    turn = np.array([0.3, -0.5, 0.2])

    def score(torsions, shift, turn):
        rotation = Rotation.from_rotvec(turn)
        seen = (np.c_[rotation.inv().apply(p[:, :3] - shift), p[:, 3]] for p in (atoms, ends))
        around = Surroundings(next(seen), polar, next(seen), np.array([2, 37]))
        energy, gradient, rigid = interface_energy(
            torsions, chain, 20, around, InterfaceWeights(5.0, 2.0, 30.0)
        )
        force, torque = rotation.apply(rigid)
        return energy, gradient, force, _by_rotation_vector(torque, turn)

    start = [torsions, np.zeros(3), turn]
    for k, gradient in enumerate(score(*start)[1:]):
        step = 1e-6 * rng.normal(size=gradient.shape)
        up, down = (score(*start[:k], start[k] + s, *start[k + 1 :])[0] for s in (step, -step))
        assert up - down == pytest.approx(2 * (gradient * step).sum(), rel=1e-4)


@pytest.fixture(scope="module")
def cut(globin):
    """The globin as a complex: its first 40 residues are chain A, and those from 46 on chain B."""
    sequence, backbone = globin
    parts = {"A": slice(0, 40), "B": slice(45, None)}
    return join(
        [
            with_chain_names(to_structure(sequence.residues[part], backbone[part]), name)
            for name, part in parts.items()
        ],
        [rigid_transform(np.eye(3), backbone[part, 1].mean(axis=0)) for part in parts.values()],
    )


def test_a_link_draws_out_an_arm_that_the_prediction_leaves_free(globin, small):
    backbone = globin[1][:40]
    arrays = {key: array.copy() for key, array in vars(small.geometry).items()}
    for array in arrays.values():
        array[30:] = array[:, 30:] = np.eye(array.shape[-1])[0]
    fitter = Fitter(replace(small, geometry=Geometry(**arrays)), Progress())
    ca = backbone[:, 1]
    outwards = ca[39] - ca[:30].mean(axis=0)
    end = ca[39] + 8 * normalized(np.cross(outwards, ca[39] - ca[30]))
    linked = np.array([2, 12, 22, 39])  # The first three hold the body in its place.
    ends = np.c_[np.vstack([ca[linked[:3]], end]), np.full(4, 1.0)]

    fitted, _ = fitter.fit(
        backbone, Surroundings(np.empty((0, 4)), np.empty(0, bool), ends, linked), 0
    )

    assert np.linalg.norm(fitted[39, 1] - end) < 2.5 < 5 < np.linalg.norm(ca[39] - end)
    assert rmsd(fitted[:28, 1], ca[:28]) < 2


def test_a_chain_feels_the_atoms_near_it_and_the_shortest_pair_of_each_link(globin, cut):
    def site(text):
        return Site(text[0], ResidueId(int(text[1:])))

    links = [
        Link(((site("B90"), site("A20")), (site("B12"), site("A26"))), 25.0),
        Link(((site("A3"), site("A30")),), 30.0),
        Link(((site("B3"), site("B30")),), 30.0),
    ]

    around = surroundings_of(cut, "A", links)

    assert around.linked.tolist() == [25]
    assert around.link_ends[0] == pytest.approx([*globin[1][45 + 11, 1], 25.0], abs=0.01)
    assert 0 < len(around.atoms) < cut[0]["B"].count_atom_sites()


def test_a_chain_that_is_not_in_the_model_is_refused(small, cut):
    with pytest.raises(InputError, match="no chain 'C'"):
        api.fit_chain(cut, "C", small.geometry, [])


def test_refining_a_complex_fits_its_folded_chain_and_assembles_again(server, tmp_path):
    (tmp_path / "q.fasta").write_text(f">q\n{PEPTIDE}\n")
    (tmp_path / "links.csv").write_text(HEADER + "q,3,HBA,7,,15\nq,30,HBA,16,,15\n")

    with Client(server.address) as client:
        result = client.predict(
            [STRUCTURES[0], tmp_path / "q.fasta"],
            crosslinks=tmp_path / "links.csv",
            output=tmp_path / "out",
            single_sequence=True,
            refine=True,
            effort="fast",
            models=2,
        )

    assert [stage.title for stage in result.stages[-4:]] == [
        "assembly",
        "q [q]: fit into model 1",
        "q [q]: fit into model 2",
        "assembly, with fitted chains",
    ]
    assert any("fitted into the best models" in notice for notice in result.notices)
    assert (result.models[0].met_links, result.models[0].clashes) == (2, 0)
