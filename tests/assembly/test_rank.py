"""Ordering existing models of a complex."""

import json

import gemmi
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldlink
from foldlink.core.assembly import NONE_FITS
from foldlink.core.crosslinks import ResidueId
from foldlink.core.errors import InputError
from foldlink.core.structure import ca_trace
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.molecule.subunits import Chain
from foldlink.options.declarations import Options
from foldlink.options.kinds import load_models
from foldlink.plan.chain_matching import group_by_protein, renumbering
from foldlink.plan.job import Request, read_plan
from foldlink_assembly import api
from tests.assembly.cases import CORES
from tests.assembly.predicted_cases import as_file, relabelled, table_of, turned
from tests.support import HEADER, PEPTIDE, text_file


def plan_of(files, table):
    return read_plan(Request(inputs=list(files), crosslinks=[table], rank=True))


def rank(files, table):
    plan = plan_of(files, table)
    copies = {}
    for subunit in plan.subunits:
        copies.setdefault(subunit.name, []).append(subunit.chains[0].name)
    return api.rank(plan.predictions, plan.restraints(), list(copies.values()), cores=CORES)


def sources(found):
    return [model.source for model in found.models]


def test_the_links_outweigh_a_majority_of_confident_models(dimer):
    wrong = [as_file(f"wrong{k}.pdb", turned(dimer), plddt=98) for k in range(5)]

    found = rank([*wrong, as_file("right.pdb", dimer, plddt=75)], table_of(dimer))

    best, second, third = found.models[:3]
    assert (best.source, len(found.models), best.violated_links) == ("right.pdb", 6, 0)
    assert best.probability > 10 * second.probability
    assert second.rmsd_to_best > 15
    assert (second.evidence.same_pose_as, third.evidence.same_pose_as) == (None, 2)
    assert second.evidence.agreement == pytest.approx(5 / 6, abs=0.01)
    assert best.probability + second.probability < 1
    assert np.allclose(ca_trace(best.structure), ca_trace(dimer), atol=1e-3)


def test_when_no_model_fits_none_is_believed_and_no_link_is_blamed(dimer):
    files = [as_file(f"{k}.pdb", turned(dimer), plddt=98) for k in range(5)]

    found = rank(files, table_of(dimer))

    assert NONE_FITS in found.assessment.doubts
    assert not found.assessment.confident
    assert found.models[0].probability < 0.25
    assert not any(link.suspect for link in found.assessment.links)


def test_links_within_chains_alone_allow_a_ranking_but_no_confidence(dimer):
    found = rank([as_file("m.pdb", dimer)], text_file("t.csv", HEADER + "A,7,A,11,DSS,30\n"))

    assert "no link needs two subunits to be satisfied" in found.assessment.doubts


def test_repeating_a_model_adds_nothing_to_its_probability(dimer):
    one, many = (rank([as_file("m.pdb", dimer)] * n, table_of(dimer, 3)) for n in (1, 4))

    assert many.models[0].probability == pytest.approx(one.models[0].probability, abs=1e-3)
    assert sources(many) == ["m.pdb", "m.pdb (2)", "m.pdb (3)", "m.pdb (4)"]


def test_chains_are_matched_whatever_their_order_names_numbers_and_ends(dimer):
    odd = relabelled(dimer, {"B": "A", "A": "B"}, offset=100, trim=2)
    files = [as_file("odd.pdb", odd), as_file("odd2.pdb", odd), as_file("plain.pdb", dimer)]

    plan, found = plan_of(files, table_of(dimer)), rank(files, table_of(dimer))

    assert "as in plain.pdb" in plan.notices[0]
    assert [model.violated_links for model in found.models] == [0, 0, 0]
    assert max(model.rmsd_to_best for model in found.models) < 0.01
    assert [model.evidence.agreement for model in found.models] == [1, 1, 1]


def test_a_table_is_read_by_the_names_under_which_it_lands_on_lysines(dimer):
    swapped = as_file("swapped.pdb", relabelled(dimer, {"B": "A", "A": "B"}))

    found = rank([swapped, swapped, as_file("plain.pdb", dimer)], table_of(dimer))

    assert [model.violated_links for model in found.models] == [0, 0, 0]


def test_copies_may_come_in_any_order(deposited):
    whole, _ = deposited
    crossed = relabelled(whole, {"A": "A", "B": "D", "C": "C", "D": "B"})
    files = [as_file("crossed.pdb", crossed), as_file("whole.pdb", whole)]

    found = rank([as_file("wrong.pdb", turned(whole)), *files], table_of(whole))

    assert sources(found)[2] == "wrong.pdb"
    assert [model.violated_links for model in found.models[:2]] == [0, 0]
    assert found.models[1].rmsd_to_best < 0.01
    assert found.models[1].evidence.same_pose_as == 1


def test_stated_confidence_decides_between_models_that_the_links_cannot(dimer, tmp_path):
    n_residues = len(ca_trace(dimer))
    for run, iptm, error in (("a", 0.2, 25.0), ("b", 0.9, 3.0)):
        stem = f"{run}/x_{{}}_rank_001_alphafold2_multimer_v3_model_1_seed_000"
        (tmp_path / run).mkdir()
        (tmp_path / f"{stem.format('unrelaxed')}.pdb").write_bytes(as_file("", dimer).data)
        scores = {"iptm": iptm, "pae": np.full((n_residues, n_residues), error).tolist()}
        (tmp_path / f"{stem.format('scores')}.json").write_text(json.dumps(scores))

    for given_as in ([tmp_path / "a", tmp_path / "b"], sorted(tmp_path.glob("*/*.pdb"))):
        best, worst = rank(load_models(given_as), table_of(dimer, 2)).models

        assert best.source.startswith("b/x_")
        assert worst.source.startswith("a/x_")
        assert (best.evidence.iptm, best.evidence.interface_pae) == (0.9, 3.0)
        assert best.probability > worst.probability


def test_models_of_different_complexes_are_refused_by_name(dimer):
    homodimer = gemmi.Structure()
    model = homodimer.add_model(gemmi.Model(1))
    for name in "AB":
        model.add_chain(dimer[0]["A"]).name = name

    with pytest.raises(InputError, match=r"ab\.pdb and aa\.pdb are not models of one complex"):
        plan_of([as_file("ab.pdb", dimer), as_file("aa.pdb", homodimer)], table_of(dimer))
    with pytest.raises(InputError, match="expected models, as PDB"):
        plan_of([text_file("q.fasta", f">q\n{PEPTIDE}\n")], table_of(dimer))
    with pytest.raises(InputError, match="--copies does not apply"):
        Options(rank=True, copies={"A": 2})


def chain_of(letters, first=1):
    residues = {ResidueId(k): letter for k, letter in enumerate(letters, start=first)}
    return Chain(name="A", given_name="A", residues=residues)


def test_paralogues_stay_apart_and_a_mutant_is_its_protein():
    whole = PEPTIDE + "FPTTKTYFPHFDLSHGSAQVKGHGKKVADALTNAVAHVDDMPNALSALSDLHAHKLRVDPVNFK"
    paralogue, mutant = whole[:20] + "WW" + whole[22:], whole[:60] + "C" + whole[61:]
    models = [[chain_of(whole), chain_of(paralogue)], [chain_of(paralogue[3:]), chain_of(mutant)]]

    assert list(group_by_protein(models).values()) == [0, 1, 1, 0]


@settings(max_examples=40)
@given(st.integers(0, 8), st.integers(0, 8), st.integers(-20, 500), st.sampled_from(["", "GSHM"]))
def test_renumbering_undoes_any_trimming_and_offset(start, other_start, first, tag):
    chain = chain_of(tag + PEPTIDE[start:], first)

    numbers = list(renumbering(chain, chain_of(PEPTIDE[other_start:], other_start + 1)).values())

    assert len(set(numbers)) == len(numbers)
    assert [r.number for r in numbers[len(tag) :]] == list(range(start + 1, len(PEPTIDE) + 1))


def test_a_job_and_a_batch_write_every_model_unmoved(dimer, tmp_path):
    (tmp_path / "models").mkdir()
    # The best model lacks a linked residue, and has a ligand in a chain of its own.
    right = relabelled(dimer, {"B": "A", "A": "B"}, trim=8)
    zinc = "HETATM 9999 ZN    ZN Z   1       0.000   0.000   0.000  1.00 90.00          ZN\n"
    text = as_file("", right).data.decode().replace("\nEND", f"\n{zinc}END")
    (tmp_path / "models/right.pdb").write_text(text)
    (tmp_path / "models/wrong.pdb").write_bytes(as_file("", turned(dimer)).data)
    table = table_of(dimer).text + "A,7,B,8,DSS,30\n"
    assert table.startswith(HEADER)
    (tmp_path / "links.csv").write_text(table)
    (tmp_path / "jobs.csv").write_text("name,inputs,crosslinks,rank\none,models,links.csv,yes\n")

    with foldlink.Client() as client:
        result = client.rank(
            tmp_path / "models", crosslinks=tmp_path / "links.csv", output=tmp_path / "out"
        )
        client.batch(tmp_path / "jobs.csv", output=tmp_path / "batch")

    assert list(result.model_table()["source"]) == ["right.pdb", "wrong.pdb"]
    assert "Model 1 is right.pdb." in result.verdict
    assert foldlink.read_result(tmp_path / "batch/one").models == result.models
    written = read_structure(InputFile.load(tmp_path / "out/model_1.cif"))
    assert np.allclose(ca_trace(written), ca_trace(right), atol=1e-3)
    assert [chain.name for chain in written[0]] == ["B", "A", "Z"]
