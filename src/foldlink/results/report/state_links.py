"""The table that gives each link's length in each state."""

from collections.abc import Mapping
from typing import NamedTuple

from foldlink.core.states import StateComparison, StateLink
from foldlink.results.outcome import Outcome
from foldlink.results.protein_names import ProteinNames

MAX_STATE_LINKS = 500  # crosslinks.csv has them all.


class StateRow(NamedTuple):
    """A link, the names of its ends, and its place among the page's links if state 1 has it."""

    link: StateLink
    ends: str
    place: int | None


def state_rows(
    outcome: Outcome, comparison: StateComparison, link_index: Mapping[tuple[str, int], int]
) -> list[StateRow]:
    """List first the links that only some states satisfy, and those whose length differs most."""
    names = ProteinNames(outcome.result.subunits)
    ends = {
        (found.link.file, found.link.line): found.ends
        for state in reversed(outcome.states)
        for found in state.best_links
    }

    def interest(link: StateLink) -> tuple[bool, float]:
        lengths = link.distances.values()
        return 0 < len(link.explained_by) < len(lengths), max(lengths) - min(lengths)

    measured = (one for one in comparison.links if one.distances and (one.file, one.line) in ends)
    return [
        StateRow(one, names.pair(ends[one.file, one.line]), link_index.get((one.file, one.line)))
        for one in sorted(measured, key=interest, reverse=True)[:MAX_STATE_LINKS]
    ]
