"""Crosslinks are weighed by the yields that published studies measured."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foldlink.core.crosslinks import Support
from foldlink.core.reagents import REAGENTS, require_reagent
from foldlink_assembly.evidence.crosslinks import Crosslinks
from foldlink_assembly.evidence.yields import half_yield_of, half_yield_of_link, yield_at
from foldlink_assembly.kernel.minimizer import link_energies, link_lengths
from foldlink_assembly.kernel.placement import SPINS, screen
from foldlink_assembly.model.poses import Poses
from foldlink_assembly.model.transforms import invert
from scripts.fit_yields import fit
from scripts.measured_tables import MeasuredLinks, ReactivePairs
from scripts.simulated_links import draw_pairs
from tests.assembly.cases import DEFAULTS, link, lysine_pairs, problem_of
from tests.assembly.test_refinement import chains_of

YIELDS = DEFAULTS.fitted.yields


@pytest.fixture(scope="module")
def poses(haemoglobin, dimer):
    """The docked dimer."""
    bodies = problem_of(chains_of(dimer), haemoglobin[1]).bodies
    return Poses(bodies, np.array([[invert(body.from_file) for body in bodies]]))


@pytest.fixture(scope="module")
def pairs(dimer):
    """A link for each two lysines of different chains, shortest first."""
    return [one for _, one in lysine_pairs(dimer)]


def fit_of(poses, links):
    return Crosslinks.between(poses.bodies, links, DEFAULTS).fit(poses)


def false_probability(poses, links):
    return fit_of(poses, links).false_probabilities()[0, -1]


def test_a_reagent_that_reaches_farther_has_a_wider_curve_which_halves_within_its_bound():
    halves = {reagent.name: half_yield_of(reagent, YIELDS) for reagent in REAGENTS}

    assert halves["EDC"] < halves["CDI"] < halves["DSS"] < halves["EGS"] < halves["BMSO"]
    assert 15 < halves["DSS"] < 19
    assert all(halves[reagent.name] < reagent.bound for reagent in REAGENTS)


@pytest.mark.parametrize("reagent", ["DSS", "EDC", ""])
def test_a_users_bound_scales_the_curve(reagent):
    usual = require_reagent(reagent or "DSS")
    wider = link("A", 1, "B", 1, 1.5 * usual.bound)._replace(reagent=reagent)

    assert half_yield_of_link(wider, YIELDS) == pytest.approx(1.5 * half_yield_of(usual, YIELDS))


def test_of_two_satisfied_links_the_shorter_fits_better(dimer, poses):
    satisfied = [one for length, one in lysine_pairs(dimer) if length < 29]

    short, long = (fit_of(poses, [satisfied[k]]).log_likelihood()[0] for k in (0, -1))

    assert short > long + 1


def test_a_link_is_satisfied_by_its_nearest_candidate_and_a_false_one_costs_little(poses, pairs):
    *fixed, near, far = *pairs[:5], pairs[-1]
    either = near._replace(pairs=near.pairs + far.pairs)

    with_either, with_near, with_far, without = (
        fit_of(poses, [*fixed, *last]).log_likelihood()[0] for last in ([either], [near], [far], [])
    )

    assert with_either == pytest.approx(with_near, abs=0.1)
    assert -4 < with_far - without < -1
    assert false_probability(poses, [*fixed, near]) < 0.1
    assert false_probability(poses, [*fixed, far]) > 0.5


def test_a_noisy_table_does_not_discredit_a_clean_one(poses, pairs):
    clean, noisy, doubtful = pairs[:8], pairs[-40::4], pairs[25]
    from_noisy = [one._replace(file="noisy.csv") for one in noisy]

    alone = false_probability(poses, [*clean, doubtful])

    assert false_probability(poses, [*from_noisy, *clean, doubtful]) < 1.5 * alone
    assert false_probability(poses, [*noisy, *clean, doubtful]) > 3 * alone


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        (Support(score_rank=0.9), Support(score_rank=0.1)),
        (Support(fdr=0.001), Support(fdr=0.2)),
        (Support(spectra=9), Support(spectra=1)),
    ],
)
def test_a_well_identified_link_is_less_readily_called_false(poses, pairs, better, worse):
    sure, unsure = (
        false_probability(poses, [*pairs[:6], pairs[25]._replace(support=support)])
        for support in (better, worse)
    )

    assert unsure > 2 * sure


def test_links_on_the_same_or_neighbouring_residues_share_their_weight(poses):
    def weights(*ends):
        links = [link("A", a, "B", b) for a, b in ends]
        return Crosslinks.between(poses.bodies, links, DEFAULTS).bounds.weights

    assert weights((7, 8), (60, 65)).tolist() == [1, 1]
    assert weights((7, 8), (7, 65)) == pytest.approx(1 / (1 + YIELDS.shared_end))
    assert 1 < weights(*((7, k) for k in range(60, 65))).sum() < 1.5


def test_a_link_that_one_body_satisfies_takes_no_weight_from_others(poses):
    links = [link("A", 7, "AB", 11), link("A", 7, "B", 120)]

    assert Crosslinks.between(poses.bodies, links, DEFAULTS).bounds.weights.tolist() == [0, 1]


@settings(max_examples=25)
@given(st.lists(st.integers(0, 100), min_size=1, max_size=6, unique=True), st.floats(-3, 3))
def test_changing_one_link_in_a_fit_is_as_fitting_anew(poses, pairs, chosen, shift):
    links = [pairs[k]._replace(file=f"{k % 2}.csv") for k in chosen]
    term = Crosslinks.between(poses.bodies, links, DEFAULTS)
    shifted = [links[0]._replace(max_distance=30 + shift), *links[1:]]
    weights = term.bounds.weights * (np.arange(len(links)) > 0)
    dropped = replace(term, bounds=term.bounds._replace(weights=weights))

    found = term.fit(poses)

    assert found.log_likelihood_if(0, shift) == pytest.approx(
        fit_of(poses, shifted).log_likelihood()
    )
    assert found.log_likelihood_if(0, None) == pytest.approx(dropped.log_likelihood(poses))


def test_the_starts_the_minimizer_and_the_weights_follow_the_same_curves(poses, pairs):
    terms = (Crosslinks.between(poses.bodies, [one], DEFAULTS).bounds for one in pairs[::6])
    rows = []
    for bounds in terms:
        length = link_lengths(bounds, poses.transforms)[0, 0]
        ends = (np.array([[[0, 0, z]]], np.float32) for z in (0, length))
        curves = (
            bounds.slack,
            bounds.floors,
            bounds.weights,
            bounds.heights,
            bounds.halves,
            bounds.widths,
        )
        no_noise = np.zeros(2 * SPINS, np.float32)
        drawn = screen(*ends, bounds.starts, *map(np.float32, curves), no_noise, 0, np.inf, 1)[1][0]
        yields = yield_at(length, bounds.halves[0], bounds.widths[0] / bounds.halves[0])
        both = bounds.floors[0] + bounds.heights[0] * yields
        rows.append(
            [*-np.log([both.mean(), both.max()]), link_energies(bounds, poses.transforms)[0], drawn]
        )

    of_mean, of_better, minimized, drawn = (np.array(rows) - rows[0]).T

    assert of_mean[-1] > 2
    assert minimized == pytest.approx(of_mean)
    assert drawn == pytest.approx(of_better, abs=0.1)


def test_the_fit_follows_the_lengths_of_its_tables():
    rng, reagent = np.random.default_rng(0), require_reagent("DSS")
    residues = np.stack(np.mgrid[:100, 100:200], axis=-1).reshape(-1, 2)
    ends = np.stack([residues // 100, 20 * residues], axis=-1)
    possible = ReactivePairs(ends=ends, lengths=90 * rng.random(len(ends)) ** (1 / 3))

    def table(scale):
        drawn = draw_pairs(possible.lengths / scale, residues, 30, reagent, rng)
        return MeasuredLinks(
            study="simulated",
            reagent=reagent,
            between=True,
            found=ReactivePairs(ends=ends[drawn], lengths=possible.lengths[drawn]),
            possible=possible,
            score_ranks=np.full(len(drawn), 0.5),
        )

    short, long = (fit([table(scale) for _ in range(10)]).halves["DSS"] for scale in (0.6, 1.5))

    assert short < 0.8 * YIELDS.halves["DSS"] < 1.25 * YIELDS.halves["DSS"] < long
