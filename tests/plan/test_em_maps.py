"""With a map, a job needs no table and leaves no subunit out; `check` compares their volumes."""

import pytest

from foldlink import Client, InputError
from foldlink.options.declarations import Options
from foldlink.plan.job import needed_tiers, read_plan
from foldlink.wire.specs import to_request
from tests.map_cases import ball_file
from tests.plan.cases import ALPHA, FILES
from tests.support import HEADER, text_file

MAP = {"em_map": ball_file(), "resolution": 12}
WITHIN = text_file("within.csv", f"{HEADER}HBA,7,HBA,11,DSS,\n")
PEPTIDE = text_file("p.pdb", "\n".join(FILES[0].text.replace(" A ", " P ").splitlines()[:300]))


def plan_of(inputs, **options):
    return read_plan(to_request(inputs, Options(**options)))


def tiers(plan):
    return needed_tiers(plan, database=False, single_sequence=True, geometry=False)


@pytest.mark.parametrize(
    ("options", "unlinked"),
    [
        ({}, [0, 2]),
        ({"crosslinks": [WITHIN], "protein_map": {"HBA": "A"}}, [0, 2]),
        ({"contacts": [("HBA:35", "HBB:131")]}, [2]),
        ({"crosslinks": [text_file("a.csv", f"{HEADER}A,11,B,120,DSS,\n")]}, [2]),
    ],
)
def test_a_map_places_the_subunits_that_no_link_joins(options, unlinked):
    plan = plan_of([*FILES, PEPTIDE], **MAP, **options)

    assert plan.placed == plan.subunits
    assert plan.unlinked_places == unlinked
    assert tiers(plan) == ["assembly"]
    assert not any("joins" in notice for notice in plan.notices)


def test_one_protein_is_a_job_if_something_can_move_it():
    sequence = text_file("HBA.fa", f">HBA\n{ALPHA}\n")

    assert tiers(plan_of(FILES[:1], **MAP)) == ["assembly"]
    assert tiers(plan_of(FILES[:1], crosslinks=[WITHIN])) == ["assembly"]
    assert tiers(plan_of([sequence], **MAP)) == ["inference", "folding", "assembly"]
    assert tiers(plan_of([sequence], crosslinks=[WITHIN])) == ["inference", "folding"]
    with pytest.raises(InputError, match="nothing to move its domains by"):
        tiers(plan_of(FILES[:1]))


@pytest.mark.parametrize(
    ("inputs", "options", "cause"),
    [
        (FILES, {"em_map": MAP["em_map"]}, "--em-map needs --resolution"),
        ([*FILES, MAP["em_map"]], {}, "ball.mrc: this is an EM map .*give it with --em-map"),
        (FILES, MAP | {"em_map": FILES[0]}, "HBA.pdb: this is not an MRC or CCP4 map"),
        (FILES, MAP | {"method": "improvised"}, "improvised cannot use an EM map"),
    ],
)
def test_a_map_in_the_wrong_place_or_company_is_refused(inputs, options, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(inputs, **options)


@pytest.mark.parametrize(
    ("radius", "remark"), [(14, "times the volume"), (21, None), (35, "can fill only")]
)
def test_check_says_how_much_of_the_density_the_subunits_could_fill(radius, remark):
    found = Client().check(FILES, em_map=ball_file(radius), resolution=12)

    volume, dimer = 4.19 * radius**3, 1.21 * 31_000
    assert found.em_map.filled == pytest.approx(dimer / volume, rel=0.3)
    assert found.em_map.holds_kda == pytest.approx(volume / 1210, rel=0.3)
    assert (found.em_map.shape, found.em_map.used_voxel) == ((32, 32, 32), 4)
    remarks = [notice for notice in found.notices if "ball.mrc" in notice]
    assert [remark in notice for notice in remarks] == [True] * bool(remark)


def test_a_resolution_that_the_voxels_cannot_hold_is_remarked_on():
    (notice,) = Client().check(em_map=ball_file(), resolution=5).notices

    assert "no detail finer than 8 Å" in notice
