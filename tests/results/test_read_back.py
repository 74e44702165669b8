"""Every table of links in a result folder reads back as the links that it was written from."""

import csv
from types import SimpleNamespace

import numpy as np
import pytest

from foldlink.core.crosslinks import Site
from foldlink.crosslinks.mapping import Fate, TableOptions
from foldlink.formats.files import InputFile
from foldlink.plan.job import Request, read_plan
from foldlink.results import exports, frames
from foldlink.results.links import measure_links
from foldlink.results.outcome import Outcome
from foldlink.results.table import write_link_table
from tests.plan.cases import FILES
from tests.support import text_file

TABLES = {
    "plain": "protein1,residue1,protein2,residue2,linker,max_distance,type,score,decoy\n"
    'HBA,7,HBB,8,DSS,,,9\nHBB,65,HBA,"11;16",,22.5,,9\nHBA,7,HBA,11,DSS,,homomeric,9\n'
    "HBA,56,HBA,60,DSS,,loop,9\nHBA,40,,,DSS,,,9\nHBA,90,HBB,95,DSS,,,1\n"
    "HBA,99,HBB,95,DSS,,,9,true\n=other,1,HBB,8,DSS,,,9\n",
    "pLink": "Peptide_Type,Linker,Proteins\nRegular,,HBA/\n"
    "Cross-Linked,DSS,HBA(7)-HBB(8)/HBA(40)-HBB(120)/\n",
    "DisVis": "A 7 CA B 8 CA 0 25\n",
    "AlphaLink2": "8 A 7 B 0.05\n",
}


def plan_of(table, inputs=FILES, **options):
    options = TableOptions(linker="DSS", **options)
    return read_plan(Request(inputs=inputs, crosslinks=[table], table=options, copies={"HBA": 2}))


def outcome_of(plan):
    """Put each residue somewhere: the writers need distances, but no true ones."""
    chains = [(index, chain) for index, unit in enumerate(plan.placed) for chain in unit.chains]
    rng = np.random.default_rng(0)
    ca = {
        Site(chain.name, residue): rng.normal(100 * index, 5, 3)
        for index, chain in chains
        for residue in chain.residues
    }
    links = measure_links(plan.restraints(), ca, {chain.name: index for index, chain in chains})
    result = SimpleNamespace(models=[SimpleNamespace(rank=1)], assessment=None, states=None)
    empty = dict.fromkeys(("models", "interfaces", "folded"), ())
    return Outcome(plan=plan, result=result, alpha_carbons=[ca], links=[links], **empty)


def links(plan, *fates):
    found = plan.links(*fates or (Fate.USED, Fate.WITHIN))
    return [(set(map(frozenset, link.pairs)), link.max_distance) for link in found]


@pytest.mark.parametrize("name", TABLES)
def test_the_same_links_come_back(name):
    inputs = FILES[::-1] if name == "AlphaLink2" else FILES  # Whose A is then not chain A.
    options = {"min_score": 5} if name == "plain" else {}
    plan = plan_of(text_file("links.txt", TABLES[name]), inputs, **options)
    outcome = outcome_of(plan)

    table, xiview, haddock = (
        plan_of(InputFile("again", write(outcome)), inputs)
        for write in (write_link_table, exports.write_xiview, exports.write_haddock)
    )

    assert table.crosslinks.fates() == plan.crosslinks.fates()
    assert links(table) == links(xiview) == links(plan)
    assert links(haddock) == links(plan, Fate.USED)


def test_a_disvis_file_of_two_copies_does_not_move_to_another_subunit():
    plan = plan_of(text_file("links.csv", TABLES["plain"]))
    name = "disvis.HBA.HBA_2.dat"

    again = plan_of(InputFile(name, exports.write_disvis(outcome_of(plan))[name]))

    copies = {chain.name for unit in plan.subunits[:2] for chain in unit.chains}
    assert {site.chain for site in again.links(Fate.USED)[0].pairs[0]} == copies


def test_xiview_gets_absolute_positions_and_a_name_for_each():
    outcome = outcome_of(plan_of(text_file("links.csv", TABLES["plain"])))

    rows = list(csv.DictReader(exports.write_xiview(outcome).decode().splitlines()))

    assert (rows[1]["AbsPos1"], rows[1]["Protein2"], rows[1]["AbsPos2"]) == (
        "65",
        "HBA;HBA",
        "11;16",
    )
    assert [row["Subunits"] for row in rows[:4]] == ["between", "between", "between", "within"]


def test_the_table_opens_as_a_frame(tmp_path):
    outcome = outcome_of(plan_of(text_file("links.csv", TABLES["plain"])))
    (path := tmp_path / "crosslinks.csv").write_bytes(write_link_table(outcome))

    frame = frames.link_table(path)

    assert (frame["type"][2], frame["score"][0], frame["protein1"][7]) == ("homomeric", 9, "=other")


def test_a_table_without_the_last_columns_reads_back():
    text = (
        "line,protein1,residue1,protein2,residue2,linker,max_distance,decoy,fate,remark,"
        "chain1,site1,chain2,site2,distance_1\n2,HBA,7,HBB,8,DSS,25.0,false,used,,A,7,B,8,20.1\n"
        "3,HBA,11,HBB,8,DSS,,false,filtered,,,,,,\n4,,,,,,,false,not crosslinked,,,,,,\n"
    )

    plan = plan_of(text_file("crosslinks.csv", text))

    assert plan.crosslinks.fates() == {"used": 1, "filtered": 1, "not crosslinked": 1}
