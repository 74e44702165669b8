"""The page's comparisons: what it lays over model 1, and each link's length in each state."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple

from foldlink.core.states import StateLink
from foldlink.results.colours import STATE_COLOURS
from foldlink.results.comparison import (
    GIVEN,
    Reference,
    main_reference,
    moved_parts,
    opens_on_comparison,
)
from foldlink.results.outcome import Outcome
from foldlink.results.protein_names import ProteinNames
from foldlink.results.report.scene import Scene
from foldlink.results.result_data import ResultData
from foldlink.results.wording.motions import list_motions
from foldlink.results.wording.states import name_state, several_states

MAX_STATE_LINKS = 500  # crosslinks.csv has them all.


class StateRow(NamedTuple):
    """A link, the names of its ends, and its place among the page's links if state 1 has it."""

    link: StateLink
    ends: str
    place: int | None


def comparison_data(
    result: ResultData, scene: Scene, references: Sequence[Reference]
) -> dict[str, Any]:
    """Return the parts of the page's data that scripts/data.js describes as comparisons."""
    names = ProteinNames(result.subunits)
    return {
        "opensOnComparison": opens_on_comparison(result),
        "mainReference": -1 - main_reference(result) if references else 0,
        "references": [
            {
                "name": one.name,
                "isState": one.name != GIVEN,
                "colour": f"#{colour}",
                "coordinates": scene.coordinates_of(one.structure),
            }
            for one, colour in zip(references, cycle(STATE_COLOURS))
        ],
        "state": name_state(states.states[0].name) if (states := several_states(result)) else "",
        "moved": [
            {"label": names.part(part), "colour": f"#{colour}", "residues": scene.residues_in(part)}
            for colour, part in moved_parts(result).items()
        ],
        "motions": [
            {
                "label": names.part(one.hinges),
                "residues": scene.residues_in(one.residues),
                "hinges": scene.residues_in(one.hinges),
            }
            for one in list_motions(result)
        ],
    }


def state_rows(outcome: Outcome, link_index: Mapping[tuple[str, int], int]) -> list[StateRow]:
    """List first the links that only some states satisfy, and those whose length differs most."""
    if (comparison := several_states(outcome.result)) is None:
        return []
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
