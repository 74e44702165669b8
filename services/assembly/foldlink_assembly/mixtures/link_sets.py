"""Which links a further state is searched on, and which each state is then built from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from foldlink.core.arrays import Bools
from foldlink.core.crosslinks import Link
from foldlink_assembly.mixtures.likelihood import Measured
from foldlink_assembly.model.subunits import Subunit, linked_groups, subunit_of_chains
from foldlink_assembly.parameters.mixtures import Mixtures


class LinkSets:
    """Chooses among a job's crosslinks, by (n_links,) masks, so that no subunit comes loose."""

    def __init__(
        self, subunits: Sequence[Subunit], links: Sequence[Link], mixtures: Mixtures
    ) -> None:
        self._subunits, self._links, self._mixtures = subunits, links, mixtures
        place_of = subunit_of_chains(subunits)
        self._places = [
            frozenset(place_of[site.chain] for pair in link.pairs for site in pair)
            for link in links
        ]

    def to_search(self, unexplained: Bools, held: Bools) -> Bools:
        """Let go of the subunit that the unexplained links most concern, and hold the others.

        Args:
            unexplained: The links that the states so far violate.
            held: Those that the first state satisfies.
        """
        ends, open_ends = Counter[int](), Counter[int]()
        for places, is_open in zip(self._places, unexplained, strict=True):
            ends.update(places)
            open_ends.update(places if is_open else ())
        # By their number and their share, so that a hub is not blamed for its partner's move.
        mover = max(sorted(open_ends), key=lambda place: open_ends[place] ** 2 / ends[place])
        on_mover = np.array([mover in places for places in self._places])
        return self._joined((unexplained & on_mover) | (held & ~on_mover), held) | unexplained

    def of_states(self, states: Sequence[Measured]) -> list[Bools]:
        """Give each state the links that it explains about as well as any, and the unexplained.

        Without the last, a state would be judged only by links that were chosen to fit it.
        """
        satisfied = np.array([state.satisfied for state in states])
        yields = np.array([state.yields for state in states]) * satisfied
        own = satisfied & (yields >= self._mixtures.least_yield_share * yields.max(axis=0))
        false = ~satisfied.any(axis=0)
        return [self._joined(one, met) | false for one, met in zip(own, satisfied, strict=True)]

    def _joined(self, chosen: Bools, spare: Bools) -> Bools:
        """Where the chosen links are too few to join two subunits, add spare ones, or else any."""
        bundles: dict[frozenset[int], list[int]] = defaultdict(list)
        for index, places in enumerate(self._places):
            if len(places) > 1:
                bundles[places].append(index)
        kept, holding = chosen.copy(), list[Link]()
        groups = len(self._subunits)
        for mask, fewest in (
            (chosen, self._mixtures.fewest_links),
            (chosen | spare, 1),
            (np.ones_like(chosen), 1),
        ):
            offered = [[k for k in bundle if mask[k]] for bundle in bundles.values()]
            for bundle in sorted(offered, key=len, reverse=True):
                links = [self._links[k] for k in bundle]
                if groups == 1 or len(links) < fewest:
                    break
                if (fewer := len(linked_groups(self._subunits, [*holding, *links]))) < groups:
                    kept[bundle], groups = True, fewer
                    holding += links
        return kept
