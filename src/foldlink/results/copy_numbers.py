"""Comparing the trials of a job's numbers of copies, and saying whether the data tell them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from foldlink.core.assembly import SymmetryKind
from foldlink.core.copy_numbers import FREEDOM, ROUGH_SEARCH, CopyComparison, CopyTrial
from foldlink.core.em_map import EM_MAP, EmMapFit
from foldlink.core.evidence import CROSSLINKS
from foldlink.crosslinks.identity import subunits_named
from foldlink.crosslinks.rows import Fate
from foldlink.plan.em_maps import mass_of
from foldlink.plan.job import Plan
from foldlink.results.copy_evidence import link_log_likelihood
from foldlink.results.links import ModelLink
from foldlink.results.outcome import Outcome

_MARGIN = 10.0  # The log likelihood by which a trial must trail to be ruled out. Chosen.
_MAP_MARGIN = 0.05  # The share of the best one's map term that is added, for the search's luck.
_ROUGH_MARGINS = 2  # By so many margins must a trial trail that had only a rough search.
_MOST_IN_FULL = 3  # The best numbers that get a full search after the rough one.
_ROOM_FOR_A_COPY = 0.5  # The share of a copy's volume that must be left unexplained. Chosen.
_BODY_FREEDOM = 6  # Three turns and three shifts.
_AXES_FREEDOM = {SymmetryKind.CYCLIC: 4, SymmetryKind.DIHEDRAL: 6}  # A line; a point and a frame.

Row = tuple[str, int]  # A table, and a line of it.


class Tried(NamedTuple):
    """A trial's numbers of the subunits that have ranges, its folder, and what came of it."""

    copies: Mapping[str, int]
    folder: str
    outcome: Outcome


def compare_copies(tried: Sequence[Tried]) -> CopyComparison:
    """Order some trials, of which the last has most copies, and say which the data rule out."""
    outcomes = [one.outcome for one in tried]
    rows = _deciding_rows(outcomes)
    letters = _linked_letters(outcomes[-1], rows)
    elements = max(fit.elements if fit else 0 for fit in map(_map_fit, outcomes))
    weighed = [_weigh(one, rows, letters, len(rows) + elements) for one in tried]
    order = sorted(
        range(len(tried)), key=lambda k: (-_total(weighed[k]), sum(tried[k].copies.values()))
    )
    best, outcome = weighed[order[0]], outcomes[order[0]]
    fit = _map_fit(outcome)
    margin = round(_MARGIN + _MAP_MARGIN * best.evidence.get(EM_MAP, 0.0), 1)

    def judged(trial: CopyTrial) -> CopyTrial:
        behind = round(_total(best) - _total(trial), 1)
        # The cost of freedom is rough, so it may excuse a trial and never condemns one.
        by_data = behind - max(best.evidence[FREEDOM] - trial.evidence[FREEDOM], 0.0)
        # Without a map, a copy that no link needs is no less possible for that.
        is_testable = fit.fits if fit else any(n < best.copies[k] for k, n in trial.copies.items())
        is_far = by_data > margin * (_ROUGH_MARGINS if trial.rough else 1)
        return replace(trial, behind=behind, ruled_out=is_testable and is_far)

    trials = tuple(judged(weighed[k]) for k in order)
    rivals = [trial for trial in trials if trial.copies != best.copies]
    return CopyComparison(
        trials=trials,
        decided=bool(rivals) and all(trial.ruled_out for trial in rivals),
        margin=margin,
        may_be_more=tuple(
            name
            for name, count in best.copies.items()
            if count == max(one.copies[name] for one in tried) and _has_room(outcome, name)
        ),
    )


def need_full_search(comparison: CopyComparison) -> list[str]:
    """List the folders of the rough trials that stand for the best few numbers still possible."""
    leaders = (
        next(one for one in comparison.trials if one.copies == numbers and not one.ruled_out)
        for numbers in comparison.possible[:_MOST_IN_FULL]
    )
    return [trial.folder for trial in leaders if trial.rough]


def _weigh(tried: Tried, rows: Sequence[Row], letters: set[str], observations: int) -> CopyTrial:
    """Describe a trial, but for how it stands against the others."""
    outcome, values, result = tried.outcome, {}, tried.outcome.result
    links, fit, symmetry = _by_row(outcome), _map_fit(outcome), outcome.plan.symmetry
    satisfied = [links[row] for row in rows if row in links and links[row].satisfied]
    if rows:
        values[CROSSLINKS] = link_log_likelihood(outcome, satisfied, len(rows), letters)
    if fit and (own := result.models[0].evidence):
        values[EM_MAP] = own[EM_MAP]
    # The Bayesian information criterion (Schwarz, Ann. Statist. 6:461, 1978).
    values[FREEDOM] = -_degrees_of_freedom(outcome.plan) * math.log(max(observations, 1)) / 2
    return CopyTrial(
        copies=tried.copies,
        symmetry=str(symmetry) if symmetry.size > 1 else "",
        folder=tried.folder,
        evidence={name: round(value, 1) + 0.0 for name, value in values.items()},
        behind=0.0,
        ruled_out=False,
        met_links=len(satisfied),
        measured_links=len(rows),
        correlation=fit.correlation if fit else None,
        unexplained=fit.unexplained if fit else None,
        rough=bool(result.assessment and ROUGH_SEARCH in result.assessment.doubts),
    )


def _total(trial: CopyTrial) -> float:
    return round(sum(trial.evidence.values()), 1)


def _degrees_of_freedom(plan: Plan) -> int:
    """Count the numbers that place a trial's subunits: in a map, or else against each other."""
    symmetry, n_symmetric = plan.symmetry, len(plan.symmetry.subunits)
    n_free = len(plan.placed) - n_symmetric + n_symmetric // symmetry.size
    axes = _AXES_FREEDOM[symmetry.kind] if symmetry.size > 1 else 0
    if plan.em_map:
        return _BODY_FREEDOM * n_free + axes
    return _BODY_FREEDOM * (n_free - 1) + axes


def _by_row(outcome: Outcome) -> dict[Row, ModelLink]:
    links = (found for found in outcome.best_links if not found.link.contact)
    return {(found.link.file, found.link.line): found for found in links}


def _deciding_rows(outcomes: Sequence[Outcome]) -> list[Row]:
    """List the links that every trial tests, and that no subunit satisfies by itself."""
    measured = list(map(_by_row, outcomes))
    rows = {row for links in measured for row in links}
    for outcome, links in zip(outcomes, measured, strict=True):
        # These need a copy that the trial lacks, so it fails them.
        lacking = (m.row for m in outcome.rows if m.fate in (Fate.SAME_RESIDUE, Fate.UNPLACED))
        rows &= {*links, *((row.file, row.line) for row in lacking)}
        rows -= {row for row, one in links.items() if one.satisfied and not one.between_subunits}
    return sorted(rows)


def _linked_letters(outcome: Outcome, rows: Sequence[Row]) -> set[str]:
    """Find the kinds of residue that some links end on."""
    chains = {chain.name: chain for unit in outcome.plan.subunits for chain in unit.chains}
    links = _by_row(outcome)
    ends = (site for row in rows if row in links for site in links[row].ends)
    return {
        letter
        for name, residue in ends
        if (letter := chains[name].residues.get(residue) or chains[name].missing.get(residue))
    }


def _map_fit(outcome: Outcome) -> EmMapFit | None:
    return outcome.result.assessment.em_map if outcome.result.assessment else None


def _has_room(outcome: Outcome, name: str) -> bool:
    """Say whether one more copy of a subunit is possible, as it always is without a map."""
    if not (fit := _map_fit(outcome)):
        return True
    originals = [unit for unit in outcome.plan.subunits if not unit.copy]
    share = mass_of(subunits_named(name, originals)) / mass_of(outcome.plan.placed)
    return fit.unexplained > _ROOM_FOR_A_COPY * share
