"""`foldlink score` on complexes."""

import json
import math
import re

import pytest

import foldlink as library
from foldlink.core.crosslinks import ResidueId, Site
from foldlink.core.structure import alpha_carbons
from foldlink.formats.coordinates import write_pdb
from tests.results.test_link_counts import side_by_side
from tests.support import HEADER, STRUCTURES, foldlink


@pytest.fixture
def score(server, tmp_path):
    def run(chains, *tables, options=()):
        (tmp_path / "apart.pdb").write_bytes(write_pdb(side_by_side(*chains)))
        for k, rows in enumerate(tables):
            (tmp_path / f"{k}.csv").write_text(HEADER + rows)
            options = [*options, "--crosslinks", tmp_path / f"{k}.csv"]
        done = foldlink("score", tmp_path / "apart.pdb", *options, "--server", server.address)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_links_within_chains_do_not_vouch_for_a_complex(score):
    shown = score(STRUCTURES, "A,7,A,11,DSS\nA,11,A,16,DSS\n")

    assert "none tests this complex's interfaces" in shown
    assert "Within chains, 2 of 2 are satisfied" in shown


def test_tables_are_pooled_and_each_interface_is_counted(score):
    shown = score([*STRUCTURES, STRUCTURES[0]], "A,7,A,11,DSS\n", "A,7,B,8,DSS\n")

    assert re.search(r"1\.csv +2 +A:7 +B:8 +between .* violated", shown)
    assert "Between chains, 0 of 1 are satisfied.\n  A–B: 0 of 1\n" in shown
    assert "1 used, 1 within one subunit" in shown
    assert "between C and another chain" in shown


def test_a_link_that_either_copy_satisfies_alone_is_within_a_chain(score):
    rows = "P,7,P,11,DSS\nP,99,P,99,DSS\n"

    found = json.loads(score(STRUCTURES[:1] * 2, rows, options=["--json", "--map", "P=A,B"]))

    assert [row["between_subunits"] for row in found["crosslinks"]] == [False, True]
    assert [row["fate"] for row in found["crosslinks"]] == ["within one subunit", "used"]
    assert (found["met_links"], found["measured_links"]) == (0, 1)
    assert (found["met_inner_links"], found["inner_links"]) == (1, 1)


def test_python_gives_what_the_command_shows(score, tmp_path):
    shown = score(STRUCTURES, "A,7,A,11,DSS\nA,7,B,8,DSS\nA,7,Z,8,DSS\n")

    found = library.score(tmp_path / "apart.pdb", crosslinks=tmp_path / "0.csv")

    ca = alpha_carbons(side_by_side(*STRUCTURES))
    table = found.link_table()
    assert shown.endswith("\n".join(found.verdict) + "\n")
    assert found.counts == (0, 1, 1, 1)
    assert list(table["fate"]) == ["within one subunit", "used", "other protein"]
    assert table.loc[1, ["chain1", "site1", "chain2", "site2"]].tolist() == ["A", "7", "B", "8"]
    ends = ca[Site("A", ResidueId(7))], ca[Site("B", ResidueId(8))]
    assert table.loc[1, "distance"] == pytest.approx(math.dist(*ends), abs=0.01)
    assert table["satisfied"].tolist()[:2] == [True, False]


def test_there_must_be_something_to_score_by():
    with pytest.raises(library.InputError, match="give --crosslinks or --em-map"):
        library.score(STRUCTURES[0])
