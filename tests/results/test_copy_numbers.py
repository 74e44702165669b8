"""Rings of two to four copies, compared by the links of a ring of three, and by a map."""

from dataclasses import replace

import gemmi
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from foldlink.core.assembly import Assessment
from foldlink.core.copy_numbers import ROUGH_SEARCH
from foldlink.core.em_map import EmMapFit
from foldlink.core.evidence import Evidence
from foldlink.core.structure import alpha_carbons, ca_trace
from foldlink.options.declarations import Options
from foldlink.plan.job import examine
from foldlink.results.build import BuiltModel, build_outcome
from foldlink.results.copy_numbers import Tried, compare_copies, need_full_search
from foldlink.results.records import Model, Provenance
from foldlink.wire.specs import to_request
from tests.plan.cases import FILES
from tests.support import HEADER, text_file

IN_MAP = {2: 200, 3: 400, 4: 300}  # The log likelihood of the map, by the number of copies.
LINKED = range(1, 141, 7)


def plan_of(count, table=()):
    options = Options(crosslinks=table, copies={"HBA": count}, rigid="*")
    return examine(to_request(FILES[:1], options))


def ring(plan):
    """Neighbours are 30 Å apart in every ring."""
    count, structure = len(plan.subunits), gemmi.Structure()
    model = structure.add_model(gemmi.Model(1))
    radius = 15 / np.sin(np.pi / max(count, 2))
    for place, unit in enumerate(plan.subunits):
        own, turn = unit.structure.clone(), Rotation.from_euler("z", 2 * np.pi * place / count)
        shift = turn.apply([radius, 0, 0] - ca_trace(own).mean(axis=0))
        move = gemmi.Transform(gemmi.Mat33(turn.as_matrix().tolist()), gemmi.Vec3(*shift))
        own[0].transform_pos_and_adp(move)
        model.add_chain(own[0][0])
    return structure


def links_of_a_trimer():
    """Links that only two copies can satisfy, with bounds that leave a little to spare."""
    ca = alpha_carbons(ring(plan_of(3)))
    at = {(site.chain, site.residue.number): point for site, point in ca.items()}
    rows = [
        f"HBA,{i},HBA,{j},DSS,{between + 2:.0f}\n"
        for i in LINKED
        for j in LINKED
        if (between := np.linalg.norm(at["A", i] - at["B", j])) < 20
        if i == j or np.linalg.norm(at["A", i] - at["A", j]) > between + 3
    ]
    return [text_file("links.csv", HEADER + "".join(rows))]


def tried(count, table=(), *, in_map=None, fits=True, unexplained=0.25, rough=False):
    plan, evidence, assessment = plan_of(count, table), None, None
    if in_map:
        evidence = Evidence.of_terms({"em_map": in_map[count]})
        fit = EmMapFit(
            **dict.fromkeys(("resolution", "fitted_resolution", "contour", "elements"), 15),
            file="",
            correlation=0.9,
            fits=fits,
            subunits=(),
            unexplained=unexplained,
        )
        empty = dict.fromkeys(("placements", "links", "suggestions"), ())
        empty["doubts"] = (ROUGH_SEARCH,) * rough
        assessment = Assessment(confident=False, rivals=0, farthest_rival=0, em_map=fit, **empty)
    figures = Model(rank=1, score=0, probability=0.5, evidence=evidence)
    outcome = build_outcome(
        plan,
        [BuiltModel(figures=figures, structure=ring(plan))],
        folded={},
        notices=(),
        stages=(),
        effort="fast",
        provenance=Provenance(),
        assessment=None,
    )
    outcome = replace(outcome, result=replace(outcome.result, assessment=assessment))
    return Tried({"HBA": count}, f"copies/{count}", outcome)


def test_a_map_tells_the_number():
    found = compare_copies([tried(count, in_map=IN_MAP) for count in (2, 3, 4)])

    assert (found.decided, found.possible, found.may_be_more) == (True, [{"HBA": 3}], ())
    assert found.trials[0].folder == "copies/3"
    assert all(trial.behind > found.margin for trial in found.trials[1:])


@pytest.mark.parametrize(("unexplained", "more"), [(0.05, ()), (0.25, ("HBA",))])
def test_a_map_with_room_for_a_copy_may_hold_more_than_was_tried(unexplained, more):
    found = compare_copies([tried(n, in_map=IN_MAP, unexplained=unexplained) for n in (2, 3)])

    assert (found.trials[0].copies, found.may_be_more) == ({"HBA": 3}, more)


def test_a_map_that_no_trial_fits_rules_nothing_out():
    found = compare_copies([tried(count, in_map=IN_MAP, fits=False) for count in (2, 3)])

    assert (found.decided, len(found.possible)) == (False, 2)


@pytest.mark.parametrize(("rough", "possible"), [(False, [3]), (True, [3, 2])])
def test_a_rough_trial_must_trail_twice_as_far(rough, possible):
    in_map = {2: 345, 3: 400}

    found = compare_copies([tried(2, in_map=in_map, rough=rough), tried(3, in_map=in_map)])

    assert found.margin == 30
    assert [one["HBA"] for one in found.possible] == possible


def test_only_the_best_trial_of_each_possible_number_is_searched_in_full():
    in_map = {2: 200, 3: 400, 4: 390}
    trials = [tried(count, in_map=in_map, rough=True) for count in (2, 3, 4)]
    worse = tried(3, in_map={3: 395}, rough=True)._replace(folder="copies/worse")

    assert need_full_search(compare_copies([worse, *trials])) == ["copies/3", "copies/4"]
    trials[1:] = tried(3, in_map=in_map), tried(4, in_map=in_map)
    assert need_full_search(compare_copies([worse, *trials])) == []


def test_links_rule_out_too_few_copies_and_never_too_many():
    found = compare_copies([tried(count, links_of_a_trimer()) for count in (1, 3, 4)])

    by_count = {trial.copies["HBA"]: trial for trial in found.trials}
    n_links = by_count[3].measured_links
    assert by_count[3].met_links == n_links >= 8
    assert by_count[1].met_links == 0
    assert by_count[1].evidence["crosslinks"] == pytest.approx(n_links * np.log(0.1), abs=0.05)
    assert by_count[3].evidence["freedom"] == pytest.approx(-12 * np.log(n_links) / 2, abs=0.05)
    assert (found.decided, found.possible) == (False, [{"HBA": 3}, {"HBA": 4}])
