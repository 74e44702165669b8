"""Subunits split into rigid bodies, and the split on its way to the assembly tier."""

import gemmi
import numpy as np
import pytest

from foldlink.core.crosslinks import ResidueId
from foldlink.core.effort import EFFORTS
from foldlink.core.errors import InputError
from foldlink.core.settings import Settings
from foldlink.core.structure import ca_trace, from_model
from foldlink.formats.files import InputFile
from foldlink.formats.predictor_names import load_input
from foldlink.molecule.contact_network import ContactNetwork
from foldlink.molecule.subunits import Conformer, PlannedSubunit
from foldlink.plan.estimate import estimate
from foldlink.plan.findings import check_files
from foldlink.plan.job import Request, examine
from foldlink.plan.splits import split_subunit
from foldlink.runtime.artifacts import Storage
from foldlink.v1 import assembly_pb2, job_pb2
from foldlink.wire.assembly import decode_assembly_call
from foldlink.wire.check import decode_check, encode_check
from foldlink.wire.tier_requests import assembly_request
from tests.plan.cases import FASTA, FILES, plan, request
from tests.plan.domain_cases import (
    ALPHA_LENGTH,
    GLOBINS,
    MEASURED,
    as_file,
    protein,
    save_with_pae,
    turned,
)
from tests.support import HEADER, inline

# A tail 1-30, a globin 31-171, a linker 172-191 and a globin 192-337.
BEADS = protein((30, 30), (0, 90), (20, 35), (1, 90))


def split_of(file, **options):
    return examine(Request(inputs=[file], **options)).subunits[0].split


def spans(split):
    return sorted((body[0].residue.number, body[-1].residue.number) for body in split.bodies)


@pytest.fixture
def store(tmp_path):
    return Storage(Settings(state=tmp_path)).of("0" * 32)


def test_domains_on_a_doubtful_linker_are_bodies_and_the_rest_is_flexible():
    split = split_of(as_file(BEADS))

    assert np.abs(np.subtract(spans(split), [(31, 171), (192, 337)])).max() <= 3
    assert len(split.bodies[0]) >= len(split.bodies[1])
    assert split.as_given[0, 1] == split.as_given[1, 0] < 0.2


@pytest.mark.parametrize("parts", [[(0, 90)], [(0, 35)], [(8, 30), (0, 90), (8, 30)]])
def test_a_compact_domain_is_one_body_though_it_is_rough_or_has_short_tails(parts):
    structure = protein(*parts)

    assert spans(split_of(as_file(structure))) == [(1, len(structure[0][0]))]


def test_a_wholly_disordered_chain_still_has_a_body():
    (body,) = split_of(as_file(protein((100, 30)))).bodies

    assert 25 <= len(body) < 50


@pytest.mark.parametrize("seed", range(20))
def test_any_chains_with_any_confidence_get_bodies_that_hold_every_chain(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice([1, 2, 9, 30, 120], rng.integers(1, 4))
    model, coil = gemmi.Model(1), protein((120, 0))
    for name, length in zip("ABC", lengths, strict=False):
        chain = [residue.clone() for residue in coil[0][0]][:length]
        steps = rng.normal(size=(length, 3)) * rng.choice([0.0, 1.0, 2.2, 20.0])
        plddt = (rng.uniform(20, 90) + rng.normal(0, 8, length).cumsum()).clip(0, 100)
        for residue, place, value in zip(chain, steps.cumsum(axis=0), plddt, strict=True):
            residue[0].pos, residue[0].b_iso = gemmi.Position(*place), value
        model.add_chain(gemmi.Chain(name))
        model[name].append_residues(chain)
    pae = rng.uniform(0, 30, (lengths.sum(),) * 2).astype(np.float32) if seed % 2 else None
    conformer = Conformer(name="", structure=from_model(model), pae=pae)

    split = split_subunit(
        PlannedSubunit(name="X", kind="structure", file=FASTA, chains=(), conformers=(conformer,)),
        [],
    )

    sites = [site for body in split.bodies for site in body]
    assert len(sites) == len(set(sites))
    assert {site.chain for site in sites} == set("ABC"[: len(lengths)])
    assert sorted(split.bodies, key=len, reverse=True) == list(split.bodies)
    assert split.as_given == pytest.approx(split.as_given.T)
    assert ((split.as_given > 0) & (split.as_given <= 1)).all()


def test_a_sure_linker_makes_the_given_arrangement_likelier_and_is_left_long_enough_to_rebuild():
    split = split_of(as_file(protein((0, 95), (12, 95), (1, 95))))

    (_, end), (start, _) = spans(split)
    assert start - end - 1 >= 5
    assert split.as_given[0, 1] > 0.5


def test_a_prediction_whose_b_factors_were_zeroed_is_split_by_its_packing():
    zeroed = protein((30, 0), (0, 0), (20, 0), (1, 0))

    split = split_of(as_file(zeroed, header=b""))

    assert np.abs(np.subtract(spans(split), [(31, 171), (192, 337)])).max() <= 6
    assert spans(split_of(as_file(protein((0, 0), (1, 0)), header=b""))) == [(1, 287)]


def test_a_measured_structure_stays_whole():
    assert spans(split_of(as_file(BEADS, header=MEASURED))) == [(1, 337)]


@pytest.mark.parametrize(("there", "back", "n_bodies"), [(25, 25, 2), (3, 3, 1), (3, 12, 1)])
def test_the_pae_between_two_domains_decides_whether_they_are_one_body(
    tmp_path, there, back, n_bodies
):
    structure, middle = protein((0, 95), (12, 95), (1, 95)), ALPHA_LENGTH + 6
    pae = np.full((len(structure[0][0]),) * 2, 2)
    pae[:middle, middle:], pae[middle:, :middle] = there, back

    split = split_of(load_input(save_with_pae(tmp_path, structure, pae)))

    assert len(split.bodies) == n_bodies
    assert n_bodies == 1 or split.as_given[0, 1] < 0.1


@pytest.mark.parametrize(("predicted", "n_bodies"), [(True, 1), (False, 2)])
def test_a_folded_chain_is_split_where_its_predicted_distances_do_not_bear_out_contacts(
    predicted, n_bodies
):
    # Two domains that touch, as they often do by chance in a folded model.
    structure = turned(protein((0, 80), (1, 80)), ALPHA_LENGTH, 50)
    subunit = examine(Request(inputs=[as_file(structure)])).subunits[0]
    first, second = ContactNetwork.of(subunit.structure).pairs.T
    known = predicted | ((first < ALPHA_LENGTH) == (second < ALPHA_LENGTH))
    maps = np.tril(np.full((subunit.residues,) * 2, 20.0), -1)
    maps[first[known], second[known]], maps[second[known], first[known]] = 0.9, 6.0

    assert len(split_subunit(subunit, [], maps).bodies) == n_bodies


def test_violated_links_between_two_bodies_make_their_arrangement_unlikely():
    file = as_file(protein((0, 95), (12, 95), (1, 95)))
    rows = "X,16,X,273,DSS,12", "X,60,X,219,DSS,12", "X,16,HBB,11,DSS,"

    split = plan([file, FILES[1]], *rows).subunits[0].split

    assert split.as_given[0, 1] < 0.1 < 0.5 < split_of(file).as_given[0, 1]


def test_copies_have_the_split_under_their_own_chain_names():
    first, second = examine(Request(inputs=[as_file(BEADS)], copies={"X": 2})).subunits

    assert spans(first.split) == spans(second.split)
    assert {site.chain for body in second.split.bodies for site in body} == {"B"}


@pytest.mark.parametrize(
    "text", ["31-100+150-171,101-149", " A:31 - 100 + A:150\u2013171, 101-149,"]
)
def test_check_shows_domains_as_given_while_the_split_leaves_linkers(text):
    given = Request(inputs=[as_file(BEADS)], domains={"x": text})

    found = check_files(given)

    (subunit,) = found.to_dict()["inputs"][0]["subunits"]
    assert subunit["rigid_bodies"] == [["A:31-100", "A:150-171"], ["A:101-149"]]
    assert subunit["flexible_segments"] == ["A:1-30", "A:172-337"]
    assert decode_check(encode_check(found)) == found
    assert sum(map(len, examine(given).subunits[0].split.bodies)) == 141 - 2 * 5


def test_a_rigid_subunit_has_no_split_and_shows_as_one_body():
    given = Request(inputs=[as_file(BEADS)], rigid=["X"])

    assert examine(given).subunits[0].split is None
    assert check_files(given).inputs[0].subunits[0].rigid_bodies == (("A:1-337",),)


def test_domains_can_be_set_for_a_chain_that_is_yet_to_be_folded():
    found = check_files(Request(inputs=[FASTA], domains={"HBA": "1-60,70-141"}))

    assert [len(unit.rigid_bodies) for unit in found.inputs[0].subunits] == [2, 0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"domains": {"Y": "1-100"}}, "must fit one of 'X'"),
        ({"domains": {"X": "1-100,90-200"}}, "residue 90 is in two bodies"),
        ({"domains": {"X": "400-500"}}, "runs from 1 to 337"),
        ({"domains": {"X": "100-50"}}, "has no residues"),
        ({"domains": {"X": "1-2"}}, "fewer than 3"),
        ({"domains": {"X": "1..100"}}, "not a range"),
        ({"domains": {"X": "B:1-100"}}, "one of the chains A"),
        ({"domains": {"X": "1-100"}, "rigid": ["X"]}, "keep one of the two"),
        ({"rigid": ["Y"]}, "--rigid Y"),
    ],
)
def test_faulty_domains_are_refused_by_their_cause(options, words):
    with pytest.raises(InputError, match=words):
        examine(Request(inputs=[as_file(BEADS)], **options))


def test_each_body_to_dock_adds_to_the_estimate():
    costs = [
        estimate(
            examine(Request(inputs=[as_file(BEADS), FILES[1]], rigid=rigid)), EFFORTS["paper"], 1
        )
        for rigid in (["*"], [])
    ]

    assert costs[1].seconds > costs[0].seconds


def ensemble_file(angles):
    structure = gemmi.Structure()
    for number, angle in enumerate(angles, start=1):
        model = turned(GLOBINS[0], 120, angle)[0].clone()
        model.num = number
        structure.add_model(model)
    return InputFile("NMR.pdb", MEASURED + structure.make_pdb_string().encode())


def with_gap():
    structure = from_model(GLOBINS[1][0].clone())
    header = structure.make_pdb_string(gemmi.PdbWriteOptions(atom_records=False, end_record=False))
    del structure[0][0][49:53]
    return InputFile("HBB.pdb", header.encode() + as_file(structure, header=b"").data)


def test_conformers_the_split_and_missing_residues_reach_the_tier(store):
    inputs = [as_file(BEADS), ensemble_file([0, 0.1, *range(5, 65, 5)]), with_gap()]
    planned = plan(inputs, "X,46,NMR,16,DSS,30", "NMR,16,HBB,120,DSS,30")

    sent = assembly_request(job_pb2.JobSpec(), planned, [], store)
    beads, ensemble, gapped = decode_assembly_call(sent, store).plan.placed

    assert beads.predicted
    assert beads.split.bodies == planned.placed[0].split.bodies
    assert beads.split.as_given == pytest.approx(planned.placed[0].split.as_given, abs=1e-4)
    given = {conformer.name: conformer.structure for conformer in planned.placed[1].conformers}
    names = [conformer.name for conformer in ensemble.conformers]
    assert (len(names), names[0], names[-1]) == (10, "NMR.pdb#1", "NMR.pdb#14")
    assert "NMR.pdb#2" not in names
    for conformer in ensemble.conformers:
        assert ca_trace(conformer.structure) == pytest.approx(ca_trace(given[conformer.name]))
    assert gapped.chains[0].missing == dict(zip(map(ResidueId, range(50, 54)), "TPDA", strict=True))


def test_a_direct_caller_of_the_tier_gets_the_same_defaults_and_options(store):
    files = [inline(as_file(BEADS).text, "X.pdb"), inline(FILES[1].text, "HBB.pdb")]
    table = inline(HEADER + "X,46,HBB,120,DSS,30\n", "links.csv")

    def split(**options):
        sent = assembly_pb2.AssembleComplexRequest(subunits=files, crosslinks=table, **options)
        return decode_assembly_call(sent, store).plan.placed[0].split

    assert spans(split()) == spans(split_of(as_file(BEADS)))
    assert spans(split(domains={"X": "40-160"})) == [(40, 160)]
    assert split(rigid=["X"]) is None


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda sent: sent.details.pop(), "2 subunits have 1 details"),
        (lambda sent: sent.details[0].bodies[0].as_given.pop(), "a probability for each body"),
        (lambda sent: sent.details[0].bodies.append(sent.details[1].bodies[0]), "details"),
        (lambda sent: sent.details[0].more_conformers.append(sent.subunits[1]), "other residues"),
        (lambda sent: sent.details[0].missing.add(chain="A", number=5, letter="G"), "missing"),
    ],
)
def test_details_that_do_not_fit_their_subunit_are_refused(store, spoil, words):
    planned = examine(request([as_file(BEADS), FILES[1]], "X,46,HBB,120,DSS,30"))
    sent = assembly_request(job_pb2.JobSpec(), planned, [], store)
    spoil(sent)

    with pytest.raises(InputError, match=words):
        decode_assembly_call(sent, store)
