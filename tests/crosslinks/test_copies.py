"""Links that prove a second copy."""

import pytest

from foldlink.core.errors import InputError
from tests.plan.cases import FILES, plan

JOINING, TO_ITSELF = "HBA,7,HBB,8,DSS", "HBB,17,HBB,17,DSS"


def proofs(found):
    return [notice for notice in found.notices if "at least twice" in notice]


def test_distinct_links_from_a_residue_to_itself_name_the_copies_to_use():
    (notice,) = proofs(plan(FILES, JOINING, TO_ITSELF, TO_ITSELF, "HBB,8,HBB,8,DSS"))

    assert notice.startswith("HBB must be present at least twice, since 2 links")
    assert "(line 3, line 5)" in notice
    assert notice.endswith("--copies HBB=2.")


def test_overlapping_peptides_prove_a_copy():
    header = "Protein1,PepPos1,PepSeq1,LinkPos1,Protein2,PepPos2,PepSeq2,LinkPos2\n"
    rows = "HBA,1,VLSPADKTNVK,7,HBB,1,VHLTPEEKSAVTALWGK,8", "HBA,1,VLSPADKTNVK,7,HBA,8,TNVKAAWGK,4"

    (notice,) = proofs(plan(FILES, *rows, header=header, linker="DSS"))

    assert "HBA must be present at least twice, unless one link is false" in notice


def test_nothing_is_said_once_the_copies_are_given():
    assert not proofs(plan(FILES, JOINING, TO_ITSELF, copies={"HBB": 2}))


def test_a_refusal_names_the_copies_too():
    with pytest.raises(InputError, match="--copies HBB=2"):
        plan(FILES[1:], TO_ITSELF)
