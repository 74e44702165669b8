"""How many decoys a chain gets, and which of them are relaxed."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol, TypeVar

import gemmi

from foldlink.core.effort import Effort
from foldlink.core.structure import ca_trace
from foldlink.core.superposition import tm_score

# Sampling has converged when this many of the best decoys have this TM-score to the very best.
CONVERGENCE_DECOYS, CONVERGENCE_TM_SCORE = 3, 0.85


class Decoy(Protocol):
    @property
    def cutoff(self) -> float:
        """The least probability of a restraint that it was folded under."""


D = TypeVar("D", bound=Decoy)


def next_round_size(effort: Effort, folded: int, models: int) -> int:
    """Return how many decoys to fold next, if they have not converged; 0 if the effort is spent.

    Args:
        effort: The sizes of a round and of all rounds.
        folded: How many decoys there are so far.
        models: How many models are wanted. The first round has at least as many decoys.
    """
    if not folded:
        return max(effort.decoys, models)
    return max(0, min(effort.decoys, effort.most_decoys - folded))


def have_converged(best: Sequence[gemmi.Structure]) -> bool:
    """Return whether the CONVERGENCE_DECOYS best decoys, lowest energy first, share one fold."""
    first, *others = map(ca_trace, best)
    return all(tm_score(other, first) >= CONVERGENCE_TM_SCORE for other in others)


def choose_for_relaxation(ranked: Sequence[D], effort: Effort, models: int) -> Sequence[D]:
    """Choose the decoys to relax: the best, or the best of each cut-off in turn.

    Args:
        ranked: All the decoys, lowest energy first.
        effort: How many to choose, and whether by cut-off.
        models: How many models are wanted. At least as many are chosen.
    """
    if effort.relaxed_by_cutoff:
        by_cutoff = defaultdict(list)
        for decoy in ranked:
            by_cutoff[decoy.cutoff].append(decoy)
        turns = itertools.zip_longest(*by_cutoff.values())
        ranked = [decoy for turn in turns for decoy in turn if decoy is not None]
    return ranked[: max(effort.relaxed, models)]
