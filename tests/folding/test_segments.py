"""Rebuilding tails, linkers and loops."""

import itertools

import gemmi
import numpy as np
import pytest
from scipy.spatial import KDTree

from benchmarks.stereochemistry import inverted_centres
from foldlink.core.crosslinks import ResidueId, Site
from foldlink.core.errors import InputError
from foldlink.core.structure import alpha_carbons, from_model, one_letter
from foldlink.formats.coordinates import read_structure, write_mmcif
from foldlink.formats.files import InputFile
from foldlink.molecule.conformations import grid_points, rama_classes, ramachandran
from foldlink.molecule.internal import backbone_torsions, bond_angle
from foldlink.molecule.residues import AMINO_ACID
from foldlink.molecule.segments import Segment, rebuild_segments
from tests.support import STRUCTURES, shared

EVERY_RESIDUE = "GPEDVKAIWQHLCRNFYTMS"


def segment(first, sequence, chain="A"):
    numbers = range(first, first + len(sequence))
    return Segment(chain=chain, residues=tuple(map(ResidueId, numbers)), sequence=sequence)


def site(number, chain="A"):
    return Site(chain, ResidueId(number))


def rebuild(structure, segments, tethers=(), seed=0, **options):
    return rebuild_segments(structure, segments, tethers, np.random.default_rng(seed), **options)


def shift(residues, vector):
    for atom in itertools.chain(*residues):
        atom.pos += gemmi.Position(*vector)


@pytest.fixture
def globin():
    """The example's α chain, as chain A with residues 1 to 141."""
    model = gemmi.Model(1)
    model.add_chain(read_structure(InputFile.load(STRUCTURES[0]))[0][0])
    model[0].name = "A"
    del model[0][141:]
    return from_model(model)


def two_domains(globin, linker_length, apart):
    """Add a copy of the chain so many Å away, numbered to leave room for a linker."""
    copy = globin[0][0].clone()
    shift(copy, (apart, 0, 0))
    for residue in copy:
        residue.seqid.num += 141 + linker_length
        globin[0][0].add_residue(residue)
    return from_model(globin[0])


def assert_sound(structure, segments):
    """Check the segments' atoms, their bonds to their neighbours, their torsions and their room."""
    flexible = {(s.chain, residue.number) for s in segments for residue in s.residues}
    positions, owners = [], []
    for k, chain in enumerate(structure[0]):
        own = np.array([(chain.name, r.seqid.num) in flexible for r in chain])
        for residue, is_own in zip(chain, own, strict=True):
            positions += [atom.pos.tolist() for atom in residue]
            owners += [(10_000 * k + residue.seqid.num, is_own)] * len(residue)
            if is_own:
                acid = AMINO_ACID[residue.name]
                assert tuple(atom.name for atom in residue)[: len(acid.atoms)] == acid.atoms
                lengths = [residue[a][0].pos.dist(residue[b][0].pos) for a, b in acid.bonds]
                assert 1.2 < min(lengths) < max(lengths) < 1.9
        backbone = np.array([[r[x][0].pos.tolist() for x in ("N", "CA", "C")] for r in chain])
        bonds = own[:-1] | own[1:]
        (_, ca, c), (n, next_ca, _) = (
            np.swapaxes(part[bonds], 0, 1) for part in (backbone[:-1], backbone[1:])
        )
        assert np.linalg.norm(c - n, axis=1) == pytest.approx(1.33, abs=0.1)
        assert np.degrees(bond_angle(ca, c, n)) == pytest.approx(116, abs=10)
        assert np.degrees(bond_angle(c, n, next_ca)) == pytest.approx(122, abs=10)
        torsions = backbone_torsions(backbone)
        assert (np.degrees(np.abs(torsions[:-1, 2][bonds])) > 155).all()
        phi, psi, _ = grid_points(torsions).T
        energies = ramachandran()[rama_classes([r.name for r in chain]), phi, psi]
        assert (energies[1:-1][own[1:-1]] < 7.6).all()  # 0.05% of the peak, as in MolProbity.
    serial, is_own = np.array(owners).T
    i, j = KDTree(positions).query_pairs(2.4, output_type="ndarray").T
    assert not ((is_own[i] | is_own[j]) & (np.abs(serial[i] - serial[j]) > 1)).any()
    assert inverted_centres(structure) == 0


@pytest.mark.parametrize("seed", range(3))
def test_long_tails_grow_from_both_ends_and_the_body_stays(globin, seed):
    tails = [segment(-499, EVERY_RESIDUE * 25), segment(142, EVERY_RESIDUE * 25)]
    given = write_mmcif(globin)

    rebuilt = rebuild(globin, tails, seed=seed, b_factor=12.0)

    assert_sound(rebuilt.structure, tails)
    chain = rebuilt.structure[0][0]
    assert [r.seqid.num for r in chain] == list(range(-499, 642))
    assert "".join(map(one_letter, chain[:500])) == EVERY_RESIDUE * 25
    assert {atom.b_iso for residue in (*chain[:500], *chain[641:]) for atom in residue} == {12.0}
    assert rebuilt.unclosed == rebuilt.clashing == rebuilt.kept == ()
    for old, new in zip(globin[0][0], chain[500:641], strict=True):
        kept = [(a.name, a.pos.tolist(), a.b_iso) for a in old if a.name != "OXT"]
        assert [(a.name, a.pos.tolist(), a.b_iso) for a in new] == kept
    assert write_mmcif(globin) == given


@pytest.mark.parametrize(("length", "apart"), [(30, 45), (60, 45), (40, 100), (200, 150)])
def test_a_linker_joins_two_domains(globin, length, apart):
    linker = segment(142, ("GSEKPAT" * 30)[:length])

    rebuilt = rebuild(two_domains(globin, length, apart), [linker])

    assert rebuilt.unclosed == ()
    assert_sound(rebuilt.structure, [linker])


def test_a_linker_that_is_too_short_says_so_and_stretches_towards_its_anchor(globin):
    linker = segment(142, "GSEKA" * 4)

    rebuilt = rebuild(two_domains(globin, 20, 200), [linker])

    ca = alpha_carbons(rebuilt.structure)
    gap, left = (np.linalg.norm(ca[site(k)] - ca[site(162)]) for k in (141, 161))
    assert rebuilt.unclosed == (linker,)
    assert gap - left > 2.3 * 20


def test_an_unresolved_loop_is_closed(globin):
    loop = segment(47, "".join(map(one_letter, globin[0][0][46:52])))
    del globin[0][0][46:52]

    assert_sound(rebuild(globin, [loop]).structure, [loop])


def test_a_loop_without_room_keeps_its_shape_in_another_model_unless_its_anchors_shift(globin):
    apart, linker = two_domains(globin, 5, 90), segment(142, "GSGSG")
    first = rebuild(apart, [linker])

    def linker_in(structure):
        found = alpha_carbons(rebuild(structure, [linker], seed=1, cramped=first.cramped).structure)
        return np.array([found[one] for one in linker.sites])

    before = np.array([alpha_carbons(first.structure)[one] for one in linker.sites])
    shift(apart[0][0], (0, 7, 0))
    assert linker_in(apart) == pytest.approx(before + np.array([0, 7, 0]), abs=0.01)
    shift(apart[0][0][141:], (0, 0, 5))
    assert linker_in(apart) != pytest.approx(before + np.array([0, 7, 0]), abs=0.01)


def test_a_given_conformation_stays_only_while_it_is_joined_clear_and_tethered(globin):
    tail = segment(142, EVERY_RESIDUE * 2)
    given = rebuild(globin, [tail], seed=1).structure
    ca = alpha_carbons(given)
    farthest = max(range(1, 142), key=lambda k: np.linalg.norm(ca[site(k)] - ca[site(181)]))
    detached, covered = given.clone(), given.clone()
    shift(detached[0][0][:141], (0, 3, 0))
    partner = globin[0][0].clone()
    partner.name = "B"
    shift(partner, ca[site(181)] - ca[site(100)])
    covered[0].add_chain(partner)

    same = rebuild(given, [tail])

    assert same.kept == (tail,)
    assert write_mmcif(same.structure) == write_mmcif(given)
    assert rebuild(given, [tail], [(site(181), site(farthest), 15.0)]).kept == ()
    assert rebuild(covered, [tail]).kept == ()
    joined = rebuild(detached, [tail])
    assert joined.kept == ()
    assert_sound(joined.structure, [tail])


@pytest.mark.parametrize("seed", range(3))
def test_tethers_are_satisfied_where_they_can_be(globin, seed):
    tails = [segment(-79, "GSEKA" * 16), segment(142, "GSEKA" * 24)]
    possible = [
        (site(200), site(60), 20.0),
        (site(16), site(-50), 20.0),
        (site(-75), site(250), 20.0),  # Between two segments.
        (site(150), site(175), 12.0),  # Within one.
    ]
    others = [(site(143), site(50), 5.0), (site(220), site(9, "Z"), 30.0)]

    rebuilt = rebuild(globin, tails, [*others, *possible], seed)

    ca = alpha_carbons(rebuilt.structure)
    assert all(np.linalg.norm(ca[a] - ca[b]) <= bound for a, b, bound in possible)
    assert_sound(rebuilt.structure, tails)


def test_a_chain_with_no_rigid_part_is_built_near_its_tether(globin):
    peptide = segment(1, "GSEKA" * 4, chain="P")

    rebuilt = rebuild(globin, [peptide], [(site(10, "P"), site(60), 20.0)])

    ca = alpha_carbons(rebuilt.structure)
    assert np.linalg.norm(ca[site(10, "P")] - ca[site(60)]) <= 20
    assert_sound(rebuilt.structure, [peptide])


def test_a_seed_gives_the_same_atoms(globin):
    structure, segments = two_domains(globin, 30, 50), [segment(142, "GSEKA" * 6)]

    first, again, other = (rebuild(structure, segments, seed=k).structure for k in (1, 1, 2))

    assert write_mmcif(first) == write_mmcif(again) != write_mmcif(other)


def test_segments_that_do_not_fit_their_chain_are_refused(globin):
    with pytest.raises(InputError, match="A:12-14 overlaps another"):
        rebuild(globin, [segment(10, "AAA"), segment(12, "AAA")])
    with pytest.raises(InputError, match="leaves out a residue"):
        rebuild(globin, [Segment(chain="A", residues=(ResidueId(5), ResidueId(7)), sequence="AA")])


def test_an_alphafold_model_is_whole_again_after_its_domain_moves():
    structure = read_structure(InputFile.load(shared("hard/real_poliii_afdb/subunits/P.pdb.gz")))
    chain = structure[0][0]
    sequence = "".join(map(one_letter, chain))
    ranges = [(1, 85), (190, 214), (265, len(chain))]
    segments = [segment(first, sequence[first - 1 : last], chain.name) for first, last in ranges]
    fixed, moved = (
        np.mean([r.get_ca().pos.tolist() for r in part], axis=0)
        for part in (chain[85:189], chain[214:264])
    )
    shift(chain[214:264], 10 * (moved - fixed) / np.linalg.norm(moved - fixed))

    rebuilt = rebuild(structure, segments)

    assert rebuilt.unclosed == rebuilt.clashing == ()
    assert set(segments[1:]).isdisjoint(rebuilt.kept)
    assert_sound(rebuilt.structure, segments[1:])
