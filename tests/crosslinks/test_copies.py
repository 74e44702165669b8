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
    header = "protein1,residue1,protein2,residue2,linker,peptide1,peptide2\n"
    rows = f"{JOINING},,", "HBA,7,HBA,11,DSS,VLSPADKTNVK,TNVKAAWGK"

    (notice,) = proofs(plan(FILES, *rows, header=header))

    assert "HBA must be present at least twice, unless one link is false" in notice


def test_nothing_is_said_once_the_copies_are_given():
    assert not proofs(plan(FILES, JOINING, TO_ITSELF, copies={"HBB": 2}))


def test_a_refusal_names_the_copies_too():
    with pytest.raises(InputError, match="--copies HBB=2"):
        plan(FILES[1:], TO_ITSELF)
