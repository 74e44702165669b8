"""Which links a further state is searched on, and which each state is then built from."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from foldlink.core.arrays import Bools, Floats
from foldlink.core.crosslinks import Link, is_satisfied
from foldlink_assembly.evidence.yields import half_yield_of_link, yield_at
from foldlink_assembly.model.subunits import Subunit, linked_groups, subunit_of_chains
from foldlink_assembly.parameters import Parameters


class LinkSets:
    """Chooses among a job's crosslinks, by (n_links,) masks, so that no subunit comes loose."""

    def __init__(
        self, subunits: Sequence[Subunit], links: Sequence[Link], parameters: Parameters
    ) -> None:
        self._subunits, self._links, self._mixtures = subunits, links, parameters.mixtures
        usual = np.array([half_yield_of_link(link, parameters.fitted.yields) for link in links])
        self._halves = parameters.crosslinks.search_spread * usual
        place_of = subunit_of_chains(subunits)
        self._places = [
            frozenset(place_of[site.chain] for pair in link.pairs for site in pair)
            for link in links
        ]
        self.between = np.array([len(places) > 1 for places in self._places])

    def mover(self, unexplained: Bools) -> int:
        """Return the place of the subunit that some unexplained links most concern."""
        ends, open_ends = Counter[int](), Counter[int]()
        for places, is_open in zip(self._places, unexplained, strict=True):
            ends.update(places)
            open_ends.update(places if is_open else ())
        # By their number and their share, so that a hub is not blamed for its partner's move.
        return max(sorted(open_ends), key=lambda place: open_ends[place] ** 2 / ends[place])

    def on(self, subunit: int) -> Bools:
        """Mark the links that may end on the subunit at a place."""
        return np.array([subunit in places for places in self._places])

    def to_search(self, unexplained: Bools, held: Bools) -> Bools:
        """Let go of the subunit that the unexplained links most concern, and hold the others.

        Args:
            unexplained: The links that the states so far violate.
            held: Those that the first state satisfies.
        """
        on_mover = self.on(self.mover(unexplained))
        return self._joined((unexplained & on_mover) | (held & ~on_mover), held) | unexplained

    def of_states(self, lengths: Floats) -> list[Bools]:
        """Give each state the links that it explains about as well as any, and the unexplained.

        Without the last, a state would be judged only by links that were chosen to fit it.

        Args:
            lengths: (n_states, n_links) Å.
        """
        satisfied = is_satisfied(lengths, np.array([link.max_distance for link in self._links]))
        yields = yield_at(lengths, self._halves) * satisfied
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
