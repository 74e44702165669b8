"""What the verdict says of several states: how they differ, and whether each pays for itself."""

from collections.abc import Iterator

from foldlink.core.states import (
    STATES_FOLDER,
    State,
    StateComparison,
    StateDifference,
    StateOrigin,
    StateTrial,
)
from foldlink.results.protein_names import ProteinNames, counted, in_words
from foldlink.results.ranking import format_probability
from foldlink.results.result_data import ResultData
from foldlink.results.wording.clauses import Opening
from foldlink.results.wording.em_map import map_fit
from foldlink.results.wording.motions import shape_changes

_MAX_NAMED_PARTS = 3
_MAX_NAMED_DIFFERENCES = 6


def several_states(result: ResultData) -> StateComparison | None:
    """Return a result's states, if it has more than one."""
    return result.states if result.states and result.states.states[1:] else None


def name_state(name: str) -> str:
    """Name a state in a sentence: a mixture's have numbers, and a condition has a user's word."""
    return f"state {name}"


def open_on_states(result: ResultData, comparison: StateComparison) -> Opening:
    """Sum up a result that has several states."""
    states, names = comparison.states, ProteinNames(result.subunits)
    subject = result.title if result.is_complex else names.whole(result.subunits[0].chains)
    if spare := _spare_state(result, comparison):
        found = f"The links need another state of {subject} than {spare}"
    elif comparison.origin is StateOrigin.MIXTURE:
        found = f"The links need {len(states)} states of {subject}"
    else:
        conditions = in_words((state.name for state in states), most=len(states))
        did = (
            f"The models of {subject} were ranked"
            if result.is_ranking
            else f"{subject} was modelled"
        )
        found = f"{did} in {len(states)} conditions, {conditions}"
    if differing := [one for one in comparison.differences if one.moved]:
        largest = max(differing, key=lambda one: one.rmsd)
        part = largest.moved[0]
        between = "them" if len(states) == 2 else _name_pair(largest)
        believe = (
            f"{found}: between {between}, {names.part(part.residues)} moves by {part.rmsd:.0f} Å."
        )
    else:
        believe = f"{found}, and the links do not tell their shapes apart."
    if unsure := [state.name for state in states if not state.confident]:
        named = f"state{'s' * bool(unsure[1:])} {in_words(unsure, most=len(unsure))}"
        which = "any state" if len(unsure) == len(states) else named
        doubt = f"Do not rely on the exact shape of {which}, for which no model is confident."
    elif comparison.origin is StateOrigin.MIXTURE:
        doubt = "Do not read the states' shares of the links as their shares of the molecules."
    else:
        doubt = "Do not take a link's absence from a condition as proof that it is out of reach."
    step = f"Next, compare them in the report, and read each one's own verdict in {STATES_FOLDER}/."
    opening = Opening(believe, doubt, step)
    return opening.also_doubting(f"the sample need not hold {spare}") if spare else opening


def describe_states(result: ResultData) -> Iterator[str]:
    """Yield a sentence on each state, each difference, and each further state that was tried."""
    if result.states is None:
        return
    if comparison := several_states(result):
        if spare := _spare_state(result, comparison):
            yield f"No link needs {spare}, which is the first state."
        yield from map(_describe_state, comparison.states[bool(spare) :])
        names = ProteinNames(result.subunits)
        largest_first = sorted(comparison.differences, key=lambda one: -one.rmsd)
        for difference in largest_first[:_MAX_NAMED_DIFFERENCES]:
            yield _describe_difference(difference, names)
    yield from map(_describe_trial, result.states.trials)
    if comparison:
        first = name_state(comparison.states[0].name)
        yield f"The models in this folder, and all that follows, are of {first}."


def _spare_state(result: ResultData, comparison: StateComparison) -> str | None:
    """Name a mixture's first state, if the others satisfy all its links and no map shows it."""
    first = comparison.states[0].name
    is_needed = any(link.explained_by == (first,) for link in comparison.links)
    if comparison.origin is not StateOrigin.MIXTURE or is_needed or map_fit(result):
        return None
    is_given = not result.is_complex and not any(one.has_moved for one in shape_changes(result))
    return "the given structure" if is_given else name_state(first)


def _describe_state(state: State) -> str:
    share = f", with {state.share:.0%} of the true links" if state.share is not None else ""
    best = f"Its best model{f', {state.source},' * bool(state.source)}"
    return (
        f"S{name_state(state.name)[1:]} rests on {counted(state.links, 'link')} "
        f"({state.own_links} of its own){share}. {best} satisfies {state.met_links}, and has a "
        f"probability of {format_probability(state.probability)}."
    )


def _describe_difference(difference: StateDifference, names: ProteinNames) -> str:
    apart = f"S{_name_pair(difference)[1:]} lie {difference.rmsd:.1f} Å apart (Cα RMSD)"
    parts = [
        f"{names.part(part.residues)} moves by {part.rmsd:.0f} Å and turns by {part.angle:.0f}°"
        for part in difference.moved[:_MAX_NAMED_PARTS]
    ]
    if more := len(difference.moved) - len(parts):
        parts.append(f"{counted(more, 'other part')} too")
    return f"{apart}: {'; '.join(parts)}." if parts else f"{apart}, and no part differs."


def _describe_trial(trial: StateTrial) -> str:
    state, left = f"State {trial.states}", counted(trial.unexplained_links, "violated link")
    if not trial.unexplained_links:
        return f"{state} does not pay for itself: no link is left for it to explain."
    if not trial.explained_links:
        return f"{state} does not pay for itself: no further state explains the {left}."
    if not trial.kept and trial.gain > trial.cost:
        return (
            f"{state} does not pay for itself: the links that it explains all end on one residue, "
            "which may be mobile or wrongly assigned."
        )
    verb, yet = ("pays", "where") if trial.kept else ("does not pay", "but")
    return (
        f"{state} {verb} for itself: it explains {trial.explained_links} of the {left}, and gains "
        f"{trial.gain:.1f} in log likelihood, {yet} a free state must gain {trial.cost:.1f}."
    )


def _name_pair(difference: StateDifference) -> str:
    return "states {} and {}".format(*difference.states)
