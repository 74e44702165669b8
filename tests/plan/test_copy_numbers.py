"""`--copies NAME=2-6` plans each number with its symmetries."""

import pytest

from foldlink import Client, InputError
from foldlink.core.errors import LimitError
from foldlink.options.declarations import Options
from foldlink.plan.copy_numbers import variants_of
from foldlink.plan.job import read_plan
from foldlink.v1.common_pb2 import Input
from foldlink.wire.chains import FoldedChain, chains_in
from foldlink.wire.specs import decode_options, encode_spec, to_request, variant_spec
from tests.plan.cases import FILES
from tests.support import HEADER, LINKS, text_file

SELF_LINK = text_file("self.csv", f"{HEADER}HBA,11,HBA,11,DSS,\n")


def planned(inputs=FILES, crosslinks=LINKS, **options):
    request = to_request(inputs, Options(crosslinks=crosslinks, rigid="*", **options))
    plan = read_plan(request)
    return plan, variants_of(plan, request)


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"copies": {"HBA": "3-4"}}, "3, 3 C3, 4, 4 C4, 4 D2"),
        ({"copies": {"HBA": range(1, 3)}}, "1, 2, 2 C2"),
        ({"copies": {"HBA": "2-3", "HBB": "3-4"}}, "2 3, 2 4, 2 4 C2, 3 3, 3 3 C3, 3 4"),
        ({"copies": {"HBA": "3-4", "HBB": 2}}, "3, 3 C3, 4, 4 C2, 4 C4, 4 D2"),
        ({"copies": {"HBA": "2-5"}, "symmetry": 2}, "2 C2, 4 C2"),
        ({"copies": {"HBA": "2-3"}, "method": "improvised"}, "2, 3"),
        ({"copies": {"HBA": "2-2"}}, ""),
    ],
)
def test_each_number_is_tried_with_the_symmetries_that_it_allows(options, names):
    _, variants = planned(**options)

    assert ", ".join(v.name for v in variants.each).replace("HBA=", "").replace("HBB=", "") == names


def test_a_trial_has_its_own_subunits_folder_and_message():
    whole, variants = planned(copies={"HBA": "2-4"})
    spec = encode_spec([], Options(copies={"HBA": "2-4"}), Input)

    trial = variants.each[3]

    assert (trial.folder, str(trial.plan.symmetry)) == ("copies/HBA-3_C3", "C3")
    assert [unit.name for unit in trial.plan.placed] == ["HBA", "HBA", "HBA", "HBB"]
    assert (dict(spec.copies), dict(spec.max_copies)) == ({"HBA": 2}, {"HBA": 4})
    sent = decode_options(variant_spec(spec, trial))
    assert (sent.copies, sent.symmetry) == ({"HBA": 3}, 3)
    folded = [FoldedChain.model_construct(subunits=own) for own in ([0, 1, 2, 3], [4])]
    assert [one.subunits for one in chains_in(trial.plan, whole, folded)] == [[0, 1, 2], [3]]


def test_a_number_that_makes_no_job_is_named():
    _, variants = planned(FILES[:1], [SELF_LINK], copies={"HBA": "1-2"})

    assert [variant.name for variant in variants.each] == ["HBA=2", "HBA=2 C2"]
    assert variants.notices[1].startswith("HBA=1: not tried, since self.csv: no crosslink maps")


def test_check_estimates_all_the_trials():
    one, all_of_them = (
        Client().check(FILES, crosslinks=LINKS, copies={"HBA": value}, rigid="*").estimate
        for value in (4, "2-4")
    )

    assert all_of_them.seconds > one.seconds
    assert all_of_them.memory_bytes == one.memory_bytes


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({"copies": {"HBA": "1-8", "HBB": "1-8"}}, LimitError, "limit of 50"),
        ({"copies": {"HBA": "2-99"}}, LimitError, "99 is past the limit of 60"),
        ({"copies": {"HBA": "6-2"}}, InputError, "a rising range"),
        ({"copies": {"HBA": "0-2"}}, InputError, "0 is not between 1"),
        ({"copies": {"HBA": "2-3"}, "symmetry": 5}, InputError, "needs --copies NAME=5"),
        ({"copies": {"HBA": "2-3"}, "states": 2}, InputError, "tried for one state"),
    ],
)
def test_a_range_that_cannot_be_tried_is_refused(options, error, cause):
    with pytest.raises(error, match=cause):
        planned(**options)
