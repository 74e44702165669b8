"""Violated links that agree with each other speak against the model, and false ones do not."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from foldlink.core.assembly import Assessment, MeasuredLink, SitePair
from foldlink.core.structure import alpha_carbons, ca_trace
from foldlink.results.links import describe_violation_groups
from foldlink.results.protein_names import ProteinNames
from foldlink_assembly.analysis.violations import group_violations, with_violation_groups
from tests.plan.cases import FILES, plan
from tests.plan.domain_cases import ALPHA_LENGTH, GLOBINS, MEASURED, as_file, protein, turned

BOUND = 15.0
HINGE = ALPHA_LENGTH + 3
OPEN = protein((0, 20), (6, 20), (1, 20))
OPEN_LENGTHS = cdist(ca_trace(OPEN), ca_trace(OPEN))


def closing_pairs(count, seed=0):
    """Draw pairs that the open protein violates, and that are close once its hinge has turned."""
    closed = ca_trace(turned(OPEN, HINGE, -75))
    fits = np.triu((cdist(closed, closed) < BOUND - 2) & (OPEN_LENGTHS > BOUND + 8))
    return np.random.default_rng(seed).permutation(np.argwhere(fits))[:count].tolist()


def false_pairs(count, seed):
    violated = np.argwhere(np.triu(OPEN_LENGTHS > BOUND + 5))
    return np.random.default_rng(seed).permutation(violated)[:count].tolist()


def measured(structure, pairs):
    sites, trace = list(alpha_carbons(structure)), ca_trace(structure)
    return [
        MeasuredLink(
            line=line,
            max_distance=BOUND,
            distance=float(np.linalg.norm(trace[i] - trace[j])),
            pair=SitePair(sites[i], sites[j]),
            suspect=True,
            false_probability=0.9,
        )
        for line, (i, j) in enumerate(pairs, start=2)
    ]


def split_by(pairs):
    rows = [f"X,{i + 1},X,{j + 1},,{BOUND}" for i, j in pairs]
    found = plan([as_file(OPEN, header=MEASURED), FILES[1]], *rows, "X,16,HBB,11,DSS,")
    return found.subunits[0].split, found.notices


def test_links_across_a_hinge_are_a_group_and_no_longer_suspect_but_false_links_still_are():
    links = measured(OPEN, [*closing_pairs(8), [5, 290], [20, 100]])
    contact = MeasuredLink(max_distance=10, distance=50, pair=links[0].pair)
    assessment = Assessment(
        confident=False,
        doubts=(),
        placements=(),
        links=(contact, *links),
        suggestions=(),
        rivals=0,
        farthest_rival=0,
    )

    found = with_violation_groups(assessment, OPEN, {"A": 0})

    (group,) = found.violation_groups
    assert group.cause == "moved domain"
    assert found.links[0] == contact
    true, false = found.links[1:9], found.links[9:]
    assert {(x.violation_group, x.suspect, x.false_probability) for x in true} == {(1, False, None)}
    assert all(link.suspect and not link.violation_group for link in false)
    (sentence,) = describe_violation_groups(
        [group], found.links, lambda members: "these", ProteinNames([])
    )
    assert sentence.startswith("8 violated links agree")
    assert f"one motion of {group.residues[0].replace(':', ' ')} would" in sentence


def test_links_to_a_copy_that_the_model_lacks_are_a_group():
    trace = ca_trace(GLOBINS[0]) - ca_trace(GLOBINS[0]).mean(axis=0)
    twin = trace[:, [1, 2, 0]]
    twin = twin + np.array([trace[:, 0].max() - twin[:, 0].min() - 3, 0, 0])
    fits = np.argwhere((cdist(trace, twin) < BOUND) & (cdist(trace, trace) > BOUND + 5))
    pairs = np.random.default_rng(0).permutation(fits)[:15]

    links, groups = group_violations(GLOBINS[0], measured(GLOBINS[0], pairs), {"A": 0})

    assert (groups[0].cause, groups[0].residues) == ("another copy", ("A:1-141",))
    assert sum(link.violation_group == 1 for link in links) >= 12


def test_random_false_links_are_seldom_a_group():
    tables = (measured(OPEN, false_pairs(6, seed)) for seed in range(12))

    assert sum(bool(group_violations(OPEN, links, {"A": 0}).groups) for links in tables) <= 1


def test_a_measured_structure_is_cut_at_the_hinge_that_its_links_agree_on():
    split, notices = split_by([*closing_pairs(8), [5, 290]])

    first, second = sorted(split.bodies)
    assert abs(first[-1].residue.number - HINGE) < 10
    assert 5 < second[0].residue.number - first[-1].residue.number < 10
    assert split.as_given[0, 1] < 0.05
    assert any("8 crosslinks within X contradict" in notice for notice in notices)


@pytest.mark.parametrize("offsets", [[0], [0, 1, 2, 3]], ids=["one link", "one peptide pair"])
def test_one_stray_link_splits_nothing(offsets):
    ((i, j),) = closing_pairs(1)

    split, _ = split_by([(i + offset, j) for offset in offsets])

    assert len(split.bodies) == 1
