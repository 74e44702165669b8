"""From a table's conditions to a plan for each."""

import pytest

from foldlink import InputError
from foldlink.core.effort import EFFORTS
from foldlink.crosslinks.mapping import TableOptions
from foldlink.options.declarations import Options
from foldlink.plan.findings import check_files
from foldlink.plan.job import read_plan
from foldlink.plan.screen.study import read_study
from foldlink.plan.states import state_variants
from foldlink.wire.check import decode_check, encode_check
from foldlink.wire.specs import to_request
from tests.map_cases import ball_file
from tests.plan.cases import FILES
from tests.support import shared, text_file

ROWS = (
    "HBA,11,HBB,120,apo",
    "HBA,16,HBB,120,shared",
    "HBA,40,HBB,8,Holo",
    "HBA,56,HBB,120,holo",
    "HBB,120,HBA,11,holo",
    "HBA,60,HBB,120,apo",
    "HBA,99,,,apo",
)


def table(rows=ROWS):
    return text_file("t.csv", "\n".join(["protein1,residue1,protein2,residue2,state", *rows]))


def request_of(rows=ROWS, inputs=FILES, **options):
    return to_request(inputs, Options(**{"crosslinks": [table(rows)], "linker": "DSS"} | options))


def variants_of(*rows, **options):
    request = request_of(rows or ROWS, **options)
    return state_variants(read_plan(request), request)


def lines(plan):
    return [link.line for link in plan.restraints()]


def test_each_condition_has_its_own_links_and_the_shared_ones():
    holo, apo = variants_of().each

    assert (holo.name, holo.folder, lines(holo.plan)) == ("holo", "states/holo", [2, 3, 4, 5])
    assert (apo.name, apo.folder, lines(apo.plan)) == ("apo", "states/apo", [2, 3, 7])
    assert holo.plan.crosslinks.fates() == {"used": 4, "duplicate": 1, "other state": 2}
    assert (len(holo.plan.footprints.monolinks), len(apo.plan.footprints.monolinks)) == (0, 1)


@pytest.mark.parametrize("states", [1, 2])
def test_a_number_of_states_pools_the_conditions_and_says_so(states):
    plan = read_plan(request_of(states=states))

    assert not variants_of(states=states).each
    assert lines(plan) == [2, 3, 4, 5, 7]
    assert any("2 conditions ('holo', 'apo') are pooled" in notice for notice in plan.notices)


def test_one_condition_can_be_chosen():
    assert lines(read_plan(request_of(condition="APO"))) == [2, 3, 7]
    assert not variants_of(condition="apo").each
    with pytest.raises(InputError, match="names 'ap', but the tables have 'apo', 'holo'"):
        read_plan(request_of(condition="ap"))


def test_conditions_that_have_the_same_links_are_one_result():
    assert not variants_of("HBA,11,HBB,120,a;b", "HBA,16,HBB,120,").each
    assert not variants_of("HBA,11,HBB,120,a", "HBA,16,HBB,120,").each


def test_a_condition_without_a_complex_is_named_and_the_others_are_built():
    each, notices = variants_of("HBA,11,HBB,120,bound", "HBA,7,HBA,11,free")

    assert [variant.name for variant in each] == ["bound"]
    assert notices[1].startswith("The condition 'free' gets no models: t.csv: no crosslink joins")


def test_a_name_stays_within_the_folder_of_states():
    each, _ = variants_of("HBA,11,HBB,120,../up", "HBA,16,HBB,120,'+", "HBA,40,HBB,8,up")

    assert [one.folder for one in each] == ["states/state", "states/up", "states/up_2"]


def test_too_many_conditions_are_refused():
    rows = [f"HBA,{k},HBB,120,run {k}" for k in (7, 11, 16, 40, 56, 60, 61, 90, 99)]

    with pytest.raises(InputError, match=r"9 conditions .* past the limit of 8. Choose one"):
        variants_of(*rows)


def test_a_map_shows_one_condition():
    with_map = {"em_map": ball_file(), "resolution": 12}

    with pytest.raises(InputError, match=r"a map shows only one. Choose one with --condition"):
        variants_of(**with_map)
    assert not variants_of(condition="apo", **with_map).each
    with pytest.raises(InputError, match="a map holds only state 1"):
        variants_of("HBA,7,HBA,11,", states=2, **with_map)


@pytest.mark.parametrize("inputs", [FILES, []])
def test_check_lists_the_states(inputs):
    found = check_files(request_of(inputs=inputs))

    assert found.crosslinks.states == {"holo": 4, "apo": 3}
    assert not any("are pooled" in notice for notice in found.notices)
    assert decode_check(encode_check(found)) == found


def test_the_estimate_counts_every_state():
    one, three = (check_files(request_of(states=n), EFFORTS["paper"]).estimate for n in (1, 3))

    assert three.seconds > 2 * one.seconds


def test_a_screen_pools_the_conditions_or_keeps_one():
    pooled = read_study([table()], TableOptions(linker="DSS"))
    apo = read_study([table()], TableOptions(linker="DSS", condition="apo"))

    assert "are pooled here" in pooled.notices[0]
    assert [row.line for row in apo.pairs["HBA", "HBB"]] == [2, 3, 7]
    assert apo.left_out["t.csv", 4] == "other state"


def test_a_table_that_names_no_protein_is_of_the_only_one():
    nameless = [text_file("t.csv", "residue1,residue2\n7,11\n")]

    (link,) = read_plan(request_of(inputs=FILES[:1], crosslinks=nameless)).restraints()

    assert [str(site) for site in link.pairs[0]] == ["A:7", "A:11"]
    with pytest.raises(InputError, match=r"names no protein.* --map protein=SUBUNIT"):
        read_plan(request_of(crosslinks=nameless))


def test_the_published_table_of_c3_reads_with_its_three_states():
    published = shared("faults/c3/published.csv")

    found = check_files(to_request([], Options(crosslinks=[published])))

    # 49 are common, and the others are unique to one state or shared by two.
    assert found.crosslinks.states == {"C3": 49 + 33, "C3b": 49 + 26, "iC3": 49 + 36}
