"""The models of an entry, state by state."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import gemmi
import ihm.model

from foldlink.core.states import State, StateOrigin
from foldlink.core.structure import ca_trace, join
from foldlink.core.superposition import superpose
from foldlink.formats.coordinates import read_structure
from foldlink.formats.files import InputFile
from foldlink.results.deposition.metadata import to_ascii
from foldlink.results.result import Result, read_result
from foldlink.results.state_differences import superposed
from foldlink.results.wording.states import several_states


class ModelSet(NamedTuple):
    """The best models of a result, or of one of its several states.

    Attributes:
        result: The result that they are from.
        structures: Their atoms, best first, in the frame of the first state's models.
        state: Their state, if there are several.
    """

    result: Result
    structures: list[gemmi.Structure]
    state: State | None = None


def read_model_sets(result: Result, models: int | None) -> list[ModelSet]:
    """Read the best `models` of each of a result's states, or all."""
    if (comparison := several_states(result)) is None:
        return [ModelSet(result, _read_models(result, models))]
    folder = result.model_path().parent
    results = [read_result(folder / state.folder) for state in comparison.states]
    read = [_read_models(one, models) for one in results]
    laid_over = superposed([structures[0] for structures in read])
    for structures, target in zip(read[1:], laid_over[1:], strict=True):
        transform = superpose(ca_trace(structures[0]), ca_trace(target))
        structures[:] = [join([one], [transform]) for one in structures]
    return list(map(ModelSet, results, read, comparison.states))


def state_group(result: Result, sets: Sequence[ModelSet], groups: Sequence[Any]) -> Any:
    """Give each set's group of models its state."""
    if (comparison := several_states(result)) is None:
        return ihm.model.StateGroup([ihm.model.State(groups)])
    is_mixture = comparison.origin is StateOrigin.MIXTURE
    return ihm.model.StateGroup(
        ihm.model.State(
            [group],
            type="conformational change",
            name=to_ascii(f"State {one.state.name}" if is_mixture else one.state.name),
            details=_describe(one.state),
            experiment_type="Fraction of bulk" if is_mixture else None,
        )
        for one, group in zip(sets, groups, strict=True)
        if one.state
    )


def _read_models(result: Result, models: int | None) -> list[gemmi.Structure]:
    chosen = result.models[:models]
    return [read_structure(InputFile.load(result.model_path(one.rank))) for one in chosen]


def _describe(state: State) -> str:
    built = f"Built from {state.links} crosslinks, {state.own_links} of them its own"
    if state.share is None:
        return f"{built}, as seen in this condition"
    return f"{built}. It has {state.share:.0%} of the true links, which is not its population"
