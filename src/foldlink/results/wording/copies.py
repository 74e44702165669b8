"""What the verdict says of the numbers of copies that were tried, and their table."""

from collections.abc import Callable, Iterator, Mapping

from foldlink.core.copy_numbers import CopyComparison, CopyTrial
from foldlink.results.protein_names import in_words
from foldlink.results.ranking import Cell
from foldlink.results.result_data import ResultData
from foldlink.results.wording.clauses import Opening
from foldlink.results.wording.em_map import map_fit, misfits_map

_MOST_NAMED = 6


def name_trial(trial: CopyTrial) -> str:
    """Return a phrase such as "3 copies of A and 3 of B, with C3 symmetry"."""
    return _name_numbers(trial.copies) + f", with {trial.symmetry} symmetry" * bool(trial.symmetry)


def open_on_copies(result: ResultData, comparison: CopyComparison, own: Opening) -> Opening:
    """Sum up a job that tried several numbers, given the opening of the best one's `own` models."""
    best, more = comparison.trials[0], in_words(comparison.may_be_more)
    wider = f"Next, try more copies of {more}, whose best number is the largest that was tried."
    if misfits_map(result):
        return own._replace(believe="None of the numbers of copies was found to fit the map.")
    if comparison.decided:
        return own._replace(
            believe=f"Of the numbers that were tried, the data point to {name_trial(best)}.",
            next_step=wider if more and map_fit(result) else own.next_step,
        )
    possible = [_name_numbers(one) for one in comparison.possible]
    if len(best.copies) == 1:
        ((name, _),) = best.copies.items()
        numbers = in_words(sorted(one[name] for one in comparison.possible), most=len(possible))
        allowed = f"{numbers.replace(' and ', ' or ')} copies of {name}"
    else:
        others = len(possible) - _MOST_NAMED
        allowed = "; ".join(possible[:_MOST_NAMED]) + f"; and {others} more" * (others > 0)
    # Subunits that look alike in a map may stand for each other, at about the same mass.
    totals = {sum(one.values()) for one in comparison.possible}
    are_swaps = len(totals) == 1 and len(possible) > 1
    measure = "the ratio of the subunits" if are_swaps else "the complex's mass"
    told = f"point to {min(totals)} in all, but " * are_swaps
    return Opening(
        f"The data {told}cannot tell the number of copies{' of each' * are_swaps}: they allow "
        f"{allowed}.",
        f"Do not take model 1, which has {name_trial(best)}, as evidence of that number.",
        wider
        if more and map_fit(result)
        else f"Next, measure {measure}{', or add an EM map' * (not map_fit(result))}.",
    )


def describe_copies(result: ResultData) -> Iterator[str]:
    """Say by how much the best number leads, and what that rests on."""
    if (comparison := result.copies) is None:
        return
    best = comparison.trials[0]
    if rival := next((one for one in comparison.trials if one.copies != best.copies), None):
        yield (
            f"The next best number is {name_trial(rival)}. It is {rival.behind:.1f} behind in log "
            f"likelihood, and {'is ruled out' if rival.ruled_out else 'stays possible'}."
        )
    if not map_fit(result):
        yield "Crosslinks can rule out too few copies, but not too many."
    yield (
        f"The models in this folder have {name_trial(best)}. All that follows, and their "
        "probabilities, hold only if that is right."
    )


def copy_cells(comparison: CopyComparison) -> dict[str, list[Cell]]:
    """Return each column's heading, and its cell for each trial."""
    trials, columns = comparison.trials, {}

    def add(heading: str, value: Callable[[CopyTrial], object], pattern: str = "{}") -> None:
        values = list(map(value, trials))
        if any(one is not None for one in values):
            texts = ("–" if one is None else pattern.format(one) for one in values)
            columns[heading] = [Cell(x, {heading: y}) for x, y in zip(texts, values, strict=True)]

    def judge(trial: CopyTrial) -> str:
        return "best" if trial is trials[0] else "ruled out" if trial.ruled_out else "possible"

    add("Copies", lambda one: ",".join(f"{name}={n}" for name, n in sorted(one.copies.items())))
    add("Symmetry", lambda one: one.symmetry or "none")
    add("Judged", judge)
    add("Behind by", lambda one: one.behind, "{:.1f}")
    if measured := trials[0].measured_links:
        add(f"Links met, of {measured}", lambda one: one.met_links)
    add("Correlation", lambda one: one.correlation, "{:.2f}")
    add("Unexplained", lambda one: one.unexplained, "{:.0%}")
    if any(trial.rough for trial in trials):
        add("Search", lambda one: "rough" if one.rough else "full")
    return columns


def _name_numbers(copies: Mapping[str, int]) -> str:
    (name, number), *others = sorted(copies.items())
    first = f"{number} {'copy' if number == 1 else 'copies'} of {name}"
    return in_words([first, *(f"{n} of {other}" for other, n in others)], most=len(copies))
