"""Which subunits a symmetry applies to, from the option to the assembly tier."""

import pytest

from foldlink.core.assembly import Symmetry, SymmetryKind
from foldlink.core.errors import InputError
from foldlink.core.settings import Settings
from foldlink.options.declarations import Options
from foldlink.runtime.artifacts import Storage
from foldlink.v1.common_pb2 import Input
from foldlink.wire.assembly import decode_assembly_call, decode_settings
from foldlink.wire.specs import decode_options, encode_spec
from foldlink.wire.tier_requests import assembly_request
from tests.plan.cases import FILES, plan

ROW = "HBA,7,HBB,8,DSS"


@pytest.mark.parametrize(
    ("given", "held"),
    [(3, 3), ("c3", 3), ("3.0", 3), ("d2", "D2"), (" HBA , HBB = c2", "HBA,HBB=C2")],
)
def test_each_spelling_survives_protobuf(given, held):
    spec = encode_spec([], Options(symmetry=given), lambda _: Input())

    assert decode_options(spec).symmetry == held


@pytest.mark.parametrize("given", ["C0", "=C2", "HBA=", "I", "D31", True, -2])
def test_other_values_are_refused(given):
    with pytest.raises(InputError, match="--symmetry"):
        Options(symmetry=given)


@pytest.mark.parametrize(
    ("symmetry", "copies", "expected"),
    [
        ("C2", {"HBB": 2}, Symmetry(order=2, subunits=(1, 2))),
        ("C2", {"HBA": 2, "HBB": 4}, Symmetry(order=2, subunits=(0, 1, 2, 3, 4, 5))),
        ("hba=C2", {"HBA": 2, "HBB": 2}, Symmetry(order=2, subunits=(0, 1))),
        (
            "D2",
            {"HBA": 2, "HBB": 4},
            Symmetry(kind=SymmetryKind.DIHEDRAL, order=2, subunits=(2, 3, 4, 5)),
        ),
    ],
)
def test_symmetry_applies_to_the_named_subunits_or_those_with_the_copies(
    symmetry, copies, expected
):
    found = plan(FILES, ROW, copies=copies, symmetry=symmetry)

    assert found.symmetry == expected
    is_partial = len(expected.subunits) < len(found.placed)
    assert any("symmetry holds for" in notice for notice in found.notices) == is_partial


@pytest.mark.parametrize(
    ("symmetry", "message"),
    [("HBB=C2", "--copies HBB=2"), ("HBX=C2", "'HBX' does not"), ("D2", "NAME=4")],
)
def test_symmetry_without_the_copies_for_it_is_refused(symmetry, message):
    with pytest.raises(InputError, match=message):
        plan(FILES, ROW, copies={"HBA": 2}, symmetry=symmetry)


def test_the_assembly_tier_learns_which_subunits_follow_the_symmetry(tmp_path):
    store = Storage(Settings(state=tmp_path)).of("0" * 32)
    found = plan(FILES, ROW, copies={"HBB": 4}, symmetry="HBB=D2")
    spec = encode_spec([], Options(symmetry="HBB=D2"), lambda _: Input())

    request = assembly_request(spec, found, [], store)

    settings = decode_settings(request, decode_assembly_call(request, store).plan)
    assert settings.symmetry == Symmetry(kind=SymmetryKind.DIHEDRAL, order=2, subunits=(1, 2, 3, 4))
