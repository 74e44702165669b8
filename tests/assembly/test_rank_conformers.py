"""Ordering conformers of one protein or complex, by simulated links."""

import itertools
import math

import gemmi
import numpy as np
import pytest

import foldlink
from foldlink.core.structure import alpha_carbons, amino_acids, ca_trace, from_model
from foldlink.core.superposition import rmsd, superpose
from foldlink.crosslinks.mapping import TableOptions
from foldlink.formats.coordinates import write_pdb
from foldlink.formats.files import InputFile
from foldlink.molecule.predicted import PredictedComplex
from foldlink.plan.job import Request, read_plan
from foldlink.results.ranking import ranks_conformers
from foldlink_assembly import api
from tests.assembly.cases import CORES
from tests.assembly.predicted_cases import as_file, relabelled, table_of
from tests.assembly.test_rank import plan_of, rank, sources
from tests.plan.domain_cases import ALPHA_LENGTH, MEASURED, protein, turned
from tests.support import HEADER, text_file

HINGE = 73  # The last residue of haemoglobin's α chain that stays when the rest swings away.


def opened(structure, first=HINGE + 1, last=1000, distance=20.0):
    """Move a stretch of chain A straight away from the rest of that chain."""
    moved, ca = structure.clone(), ca_trace(relabelled(structure, {"A": "A"}))
    outward = ca[first - 1 : last].mean(axis=0) - ca.mean(axis=0)
    shift = gemmi.Position(*(distance * outward / np.linalg.norm(outward)))
    for residue in moved[0]["A"][first - 1 : last]:
        for atom in residue:
            atom.pos += shift
    return moved


def stretches(structure, **ranges):
    """Keep a range of chain A's residues under each name."""
    model = gemmi.Model(1)
    for name, (first, last) in ranges.items():
        chain = model.add_chain(gemmi.Chain(name))
        for residue in structure[0]["A"][first - 1 : last]:
            chain.add_residue(residue)
    return from_model(model)


def measured(name, structure):
    return InputFile(name, MEASURED + write_pdb(structure))


def rows_of(structure, name="A", within=20.0):
    """Link every two lysines of chain A that are near each other."""
    ca = alpha_carbons(structure)
    sites = [s for s, residue in amino_acids(structure) if residue.name == "LYS" and s.chain == "A"]
    near = (p for p in itertools.combinations(sites, 2) if math.dist(*map(ca.get, p)) < within)
    return "".join(f"{name},{a.residue},{name},{b.residue},DSS,30\n" for a, b in near)


def links_of(structure, name="A"):
    return text_file("links.csv", HEADER + rows_of(structure, name))


@pytest.fixture(scope="module")
def forms(dimer):
    closed = relabelled(dimer, {"A": "A"})
    return {"closed": closed, "open": opened(closed)}


@pytest.mark.parametrize(("right", "other"), [("closed", "open"), ("open", "closed")])
def test_the_form_that_the_links_came_from_comes_first(forms, right, other):
    files = [measured(f"{name}.pdb", forms[name]) for name in (other, right)]

    best, second = rank(files, links_of(forms[right])).models

    assert best.source == f"{right}.pdb"
    assert best.probability > 0.8
    assert second.probability < 0.1
    assert list(best.evidence.terms) == ["crosslinks"]
    # The closed form satisfies the open one's links too, and loses for the pairs that none reports.
    assert (second.violated_links == 0) == (other == "closed")
    mobile, fixed = map(ca_trace, forms.values())
    assert second.rmsd_to_best == pytest.approx(
        rmsd(superpose(mobile, fixed).apply(mobile), fixed), abs=0.01
    )


def test_conformers_that_no_link_tells_apart_share_the_probability(forms):
    # Residues 20 to 36 hold no lysine.
    looped = opened(forms["closed"], 20, 36)
    files = [measured("a.pdb", forms["closed"]), measured("b.pdb", looped)]

    found = rank(files, links_of(looped))

    assert [model.probability for model in found.models] == pytest.approx([0.49, 0.49], abs=0.01)
    assert found.assessment.doubts == ("other conformers fit about as well",)


def test_a_lone_conformer_is_doubted_if_the_violated_links_agree():
    straight = protein((0, 20), (6, 20), (1, 20))
    bent = turned(straight, ALPHA_LENGTH + 3, -110)

    found = rank([measured("straight.pdb", straight)], links_of(bent))

    assert found.assessment.doubts == ("violated links agree on another shape",)
    assert found.models[0].probability < 0.5


def test_a_model_that_lacks_a_domain_neither_gains_nor_loses(forms):
    whole, table = forms["closed"], links_of(forms["closed"])
    files = [measured("whole.pdb", whole), measured("part.pdb", stretches(whole, A=(1, 100)))]
    rows = list(enumerate(table.text.splitlines()[1:], start=2))
    lacking = [line for line, row in rows if int(row.split(",")[3]) > 100]

    plan, found = plan_of(files, table), rank(files, table)

    assert found.models[0].evidence.terms == found.models[1].evidence.terms
    assert [r.row.line for r in plan.crosslinks.rows if r.fate == "unresolved residue"] == lacking
    assert ", ".join(f"line {line}" for line in lacking) in plan.notices[0]
    assert "part.pdb lacks A:127" in plan.notices[0]


def test_a_direct_call_sets_aside_the_same_links(forms):
    whole = forms["closed"]
    links = plan_of([measured("whole.pdb", whole)], links_of(whole)).restraints()
    models = [
        PredictedComplex(name=name, structure=structure)
        for name, structure in (("whole", whole), ("part", stretches(whole, A=(1, 100))))
    ]

    found = api.rank(models, links, [["A"]], cores=CORES)

    assert found.models[0].evidence.terms == found.models[1].evidence.terms
    assert "part lacks A:127" in found.notices[0]


def test_a_complex_that_lacks_a_stretch_has_the_same_likelihood_of_links(dimer):
    files = [
        as_file("whole.pdb", dimer),
        as_file("cut.pdb", relabelled(dimer, {c: c for c in "AB"}, trim=20)),
    ]

    first, second = rank(files, table_of(dimer)).models

    assert first.evidence.link_log_likelihood == second.evidence.link_log_likelihood > 0


@pytest.mark.parametrize("write", [measured, as_file])
def test_conformers_of_a_complex_compete_though_they_share_its_interface(dimer, write):
    # The first 20 residues of α are far from β.
    files = [write("open.pdb", opened(dimer, 1, 20, 30.0)), write("closed.pdb", dimer)]
    table = text_file("links.csv", table_of(dimer).text + rows_of(dimer))

    best, second = rank(files, table).models

    assert (best.source, second.evidence.same_pose_as) == ("closed.pdb", None)
    assert best.probability > 0.8
    assert second.probability < 0.1
    assert ("interfaces" in best.evidence.terms) == (write is as_file)


def test_every_frame_of_a_simulation_is_ranked(forms):
    frames, rng = gemmi.Structure(), np.random.default_rng(0)
    short = stretches(forms["closed"], A=(1, 62))
    for number in range(1, 104):
        frame = short if number == 103 else opened(short, 31, 62, rng.uniform(15, 25))
        frames.add_model(frame[0]).num = number

    found = rank([measured("frames.pdb", frames)], links_of(short))

    assert (len(found.models), sources(found)[0]) == (103, "frames.pdb#103")


def cleaved_plan(files, table, chains="A,B"):
    options = TableOptions(protein_map={"P": chains})
    return read_plan(Request(inputs=files, crosslinks=[table], table=options, rank=True))


def test_copies_of_a_cut_protein_are_named_by_their_stretches(forms):
    ranges = {"A": (1, HINGE), "B": (HINGE + 1, 141)}
    twice = stretches(forms["closed"], **ranges, C=ranges["A"], D=ranges["B"])

    plan = cleaved_plan([measured("m.pdb", twice)], links_of(forms["closed"], "P"))

    assert [unit.name for unit in plan.subunits] == ["P 1-73"] * 2 + ["P 74-141"] * 2


def test_a_cut_protein_is_one_subunit_of_a_complex_too(dimer):
    cut = stretches(dimer, A=(1, HINGE), C=(HINGE + 1, 141))
    cut[0].add_chain(dimer[0]["B"])
    table = text_file("links.csv", (table_of(dimer).text + rows_of(dimer)).replace("A,", "P,"))
    plan = cleaved_plan([as_file("cut.pdb", cut)], table, "A,C")

    found = api.rank(
        plan.predictions,
        plan.restraints(),
        [["A"], ["C"], ["B"]],
        cleaved=[["A", "C"]],
        cores=CORES,
    )

    assert [one.chains for one in found.assessment.placements] == [("A", "C"), ("B",)]
    whole = rank([as_file("whole.pdb", dimer)], table_of(dimer))
    assert found.models[0].evidence.terms == pytest.approx(whole.models[0].evidence.terms, abs=0.1)


def test_a_model_in_pieces_is_ranked_beside_one_that_is_whole(forms):
    pieces = stretches(forms["closed"], X=(HINGE + 4, 141), Y=(1, HINGE))
    for residue in pieces[0]["X"]:
        residue.seqid.num -= HINGE
    files = [measured("open.pdb", forms["open"]), measured("pieces.pdb", pieces)]

    best = rank(files, links_of(forms["closed"])).models[0]

    assert (best.source, best.violated_links) == ("pieces.pdb", 0)
    numbers = [site.residue.number for site in alpha_carbons(best.structure)]
    assert numbers == [*range(1, HINGE + 1), *range(HINGE + 4, 142)]


def test_a_table_may_name_one_protein_by_a_file(forms):
    files = [measured("open.pdb", forms["open"]), measured("globin.pdb", forms["closed"])]

    assert sources(rank(files, links_of(forms["closed"], "globin")))[0] == "globin.pdb"


def test_a_table_that_names_no_protein_is_of_the_chains_that_follow_each_other(forms):
    cut = stretches(forms["closed"], A=(1, HINGE), B=(HINGE + 1, 141))
    table = text_file("links.csv", "residue1,residue2,linker\n7,127,DSS\n")

    plan = plan_of([measured("globin.pdb", cut)], table)

    assert [(unit.name, len(unit.chains)) for unit in plan.subunits] == [("globin", 2)]


def test_chains_cut_from_one_precursor_are_one_protein_in_a_job(forms, server, tmp_path):
    for name, form in forms.items():
        cut = stretches(form, A=(1, HINGE), B=(HINGE + 1, 141))
        (tmp_path / f"{name}.pdb").write_bytes(write_pdb(cut))
    (tmp_path / "links.csv").write_bytes(links_of(forms["closed"], "P").data)

    with foldlink.Client(server.address) as client:
        result = client.rank(
            [tmp_path / "open.pdb", tmp_path / "closed.pdb"],
            crosslinks=tmp_path / "links.csv",
            protein_map={"P": "A,B"},
            output=tmp_path / "out",
        )

    n_links = rows_of(forms["closed"]).count("\n")
    assert [(unit.name, unit.chains) for unit in result.subunits] == [("P", ("A", "B"))]
    assert ranks_conformers(result)
    assert result.assessment.confident
    assert (result.models[0].source, result.models[0].met_links) == ("closed.pdb", n_links)
    assert result.crosslink_fates == {"within one subunit": n_links}
