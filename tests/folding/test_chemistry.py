"""Metal sites, cis peptide bonds and mirror images: what a fold could get wrong in silence."""

from dataclasses import replace

import gemmi
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foldlink.core.errors import InputError
from foldlink.core.folding import ChainLink, FoldingSettings
from foldlink.core.geometry import BINS, Geometry
from foldlink.core.superposition import tm_score
from foldlink.molecule.conformations import ideal_residue, rotamers
from foldlink.molecule.ideal import ideal_backbone, ideal_geometry
from foldlink.molecule.internal import backbone_torsions, extend
from foldlink.molecule.kernel.chain import backbone_of
from foldlink.molecule.packing import pack
from foldlink.molecule.residues import residue_names
from foldlink_folding import api
from foldlink_folding.models import read_backbone
from foldlink_folding.starts import peptide_torsions
from tests.support import shared

TETRAHEDRON = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]) / np.sqrt(3)


def ligand(name, direction, rng):
    """Return N, CA, C and O of a residue that binds a zinc at the origin from one direction."""
    n, ca, c, cb = ideal_residue()
    side_chain = rotamers(name).atoms[rotamers(name).shares.mean(axis=(1, 2)).argmax()]
    if name == "CYS":
        donor = side_chain[1]
        zinc = extend(ca, cb, donor, 2.33, np.radians(105), np.pi)
    else:
        *_, cd2, ce1, donor = side_chain
        zinc = donor + 2.05 * (2 * donor - cd2 - ce1) / np.linalg.norm(2 * donor - cd2 - ce1)
    spin = Rotation.from_rotvec(direction * rng.uniform(0, 2 * np.pi))
    turn = spin * Rotation.align_vectors([direction], [donor - zinc])[0]
    return turn.apply(np.array([n, ca, c, extend(n, ca, c, 1.23, 2.1, 2.4)]) - zinc)


@pytest.mark.parametrize("motif", ["CxxC CxxC", "CxxxxC CxxC", "CxxC HxxC", "CxxC HxxxH"])
def test_a_zinc_site_gets_no_disulfide(motif):
    sequence = "G" + motif.replace(" ", "x" * 12).replace("x", "G") + "G"
    names, close_pairs = residue_names(sequence), 0
    ligands = [i for i, letter in enumerate(sequence) if letter != "G"]
    for seed in range(12):
        rng = np.random.default_rng(seed)
        backbone = backbone_of(np.tile(np.radians([-120, 130, 180]), (len(names), 1))) + 30
        for i, direction in zip(ligands, TETRAHEDRON, strict=True):
            backbone[i] = ligand(names[i], direction, rng)

        assert pack(names, backbone, rng).disulfides == []

        # The first two cysteines by themselves are often near enough to be bridged.
        alone = ["GLY" if i in ligands[2:] else name for i, name in enumerate(names)]
        close_pairs += len(pack(alone, backbone, rng).disulfides)
    assert close_pairs


@pytest.mark.parametrize(
    ("entry", "chain", "expected"),
    [
        ("1JWH", "A", 0),  # Two Cys4 zinc sites.
        ("1NW9", "B", 0),  # Cys3His.
        ("1E6E", "B", 0),  # [2Fe-2S].
        ("1PPE", "B", 3),  # A cystine knot.
        ("1KTZ", "B", 6),
        ("2UUY", "B", 4),  # Close disulfides, with a CxxC.
    ],
)
def test_deposited_chains_keep_their_disulfides_and_their_metal_sites(entry, chain, expected):
    model = gemmi.read_structure(str(shared(f"interfaces/{entry}_bound.pdb.gz")))[0]
    residues = [residue for residue in model[chain] if residue.get_ca()]
    backbone = np.array([[r[x][0].pos.tolist() for x in ("N", "CA", "C", "O")] for r in residues])

    bonds = pack([r.name for r in residues], backbone, np.random.default_rng(0)).disulfides

    assert len(bonds) == expected
    assert all(residues[i]["SG"][0].pos.dist(residues[j]["SG"][0].pos) < 2.5 for i, j in bonds)


def is_cis(structure):
    return np.abs(backbone_torsions(read_backbone(structure)[1])[:, 2]) < np.pi / 2


@pytest.mark.parametrize("after", "PG")
def test_a_peptide_bond_is_cis_where_the_geometry_says_so_and_nowhere_else(after):
    sequence = f"SEELLKKAY{after}DPAEELLKKA"
    torsions = np.tile([-63.0, -42, 180], (len(sequence), 1))
    torsions[8:11] = (-130, 140, 0), (-80, 160, 180), (-90, 120, 180)
    native = ideal_backbone(np.radians(torsions))
    geometry = ideal_geometry(native)

    best = api.fold_decoys(sequence, geometry, range(3)).decoys[0].structure
    (model,) = api.relax_backbones(sequence, geometry, [read_backbone(best)[1]]).models

    assert np.flatnonzero(is_cis(best)).tolist() == [8]
    assert np.flatnonzero(is_cis(model.structure)).tolist() == [8]


def test_a_prediction_that_says_nothing_leaves_every_bond_trans():
    flat = Geometry(**{key: np.full((10, 10, n), 1 / n) for key, n in BINS.items()})

    assert (peptide_torsions(flat, residue_names("APGPPYPWPA")) == np.pi).all()


def test_distances_alone_give_no_mirror_image(globin):
    sequence, native = globin[0].residues, globin[1]
    settings = FoldingSettings(restraints="distance")

    folded = api.fold_decoys(sequence, ideal_geometry(native), range(6), settings=settings)

    for decoy in folded.decoys:
        trace = read_backbone(decoy.structure)[1][:, 1]
        assert tm_score(trace, native[:, 1]) > tm_score(trace, -native[:, 1])


def test_the_api_names_what_does_not_fit(small):
    with pytest.raises(InputError, match="40 residues, and the sequence 39"):
        api.fold_decoys(small.sequence[1:], small.geometry, [0])
    with pytest.raises(InputError, match="a backbone has 3 residues"):
        api.relax_backbones(small.sequence, small.geometry, [np.zeros((3, 3, 3))])
    settings = FoldingSettings(links=(ChainLink(0, 40, 30.0),))
    with pytest.raises(InputError, match="two different residues"):
        api.export_restraints(small.sequence, small.geometry, settings=settings)
    with pytest.raises(InputError, match="'distances' is not one of"):
        replace(FoldingSettings(), restraints="distances")
