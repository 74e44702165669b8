"""Adding states to a mixture, one at a time, for as long as each pays for itself."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Bools
from foldlink.core.assembly import Assembly, AssemblySettings, Minimize
from foldlink.core.crosslinks import Link
from foldlink.core.states import Mixture, StateTrial
from foldlink_assembly.mixtures.likelihood import Measured, MixtureFit, MixtureLikelihood
from foldlink_assembly.mixtures.link_sets import LinkSets
from foldlink_assembly.model.subunits import Subunit, subunit_of_chains
from foldlink_assembly.parameters import Parameters

# Assembles the job's subunits from some links, with some settings, as the state of a number from 1.
Build = Callable[[Sequence[Link], AssemblySettings, int], Assembly]


class _State(NamedTuple):
    found: Assembly
    links: Measured


class StateSearch:
    """Finds the states of one job.

    Args:
        subunits: One protein, or those of a complex.
        links: Crosslinks, which the states share out, and contacts, which hold in all of them.
        settings: How to search.
        parameters: The numbers that steer the search.
        build: Makes the models of one state.
    """

    def __init__(
        self,
        subunits: Sequence[Subunit],
        links: Sequence[Link],
        settings: AssemblySettings,
        parameters: Parameters,
        build: Build,
    ) -> None:
        self._subunits, self._settings, self._build = subunits, settings, build
        self._mixtures = parameters.mixtures
        self._links = [link for link in links if not link.contact]
        self._contacts = [link for link in links if link.contact]
        self._likelihood = MixtureLikelihood(self._links, subunit_of_chains(subunits), parameters)
        self._sets = LinkSets(subunits, self._links, parameters.mixtures)

    def run(self, first: Assembly, most: int, *, first_stays: bool) -> Mixture:
        """Add states to the one that all the links gave, up to `most` in all.

        They come out by their shares of the links, but with `first_stays` the first stays so.
        """
        states, trials = [self._measured(first)], list[StateTrial]()
        while len(states) < most:
            trial, states = self._try_another(states)
            trials.append(trial)
            if not trial.kept:
                break
        shares = self._fit(states).shares
        order = sorted(range(len(states)), key=lambda k: (k > 0 or not first_stays, -shares[k]))
        return Mixture(
            states=tuple(states[k].found for k in order),
            shares=tuple(round(float(shares[k]), 3) for k in order),
            trials=tuple(trials),
        )

    def _try_another(self, states: list[_State]) -> tuple[StateTrial, list[_State]]:
        """Return the verdict on one more state, and the states to go on with."""
        before, cost = self._fit(states).log_likelihood, self._mixtures.cost
        known = [state.links for state in states]

        def gain_of(measured: Sequence[Measured]) -> float:
            return self._likelihood.fit(measured).log_likelihood - before

        best, more = max(self._rough_mixtures(known), key=gain_of, default=known), states
        if gain_of(best) >= self._mixtures.promising_share * cost:
            more = [
                self._state(own, self._settings, number)
                for number, own in enumerate(self._sets.of_states(best), start=1)
            ]
            best = [state.links for state in more]
        unexplained, gain = _unexplained(known), round(max(gain_of(best), 0.0), 1)
        trial = StateTrial(
            states=len(states) + 1,
            unexplained_links=int(unexplained.sum()),
            explained_links=int((unexplained & ~_unexplained(best)).sum()),
            gain=gain,
            cost=cost,
            kept=gain > cost,
        )
        return trial, more if trial.kept else states

    def _rough_mixtures(self, known: list[Measured]) -> Iterator[list[Measured]]:
        """Yield some states with one more, which a quick search finds on the links they leave."""
        starts = [known]
        if len(self._subunits) == len(known) == 1:
            # One shape for all the links may lie half way between the given one and another.
            given = self._likelihood.measure(self._subunits[0].structure)
            if (given.satisfied != known[0].satisfied).any():
                starts.append([given])
                yield [*known, given]
        rough = replace(
            self._settings, minimize=Minimize.RIGID, rosetta=False, models=1, brief=True
        )
        for start in starts:
            if (unexplained := _unexplained(start)).sum() >= self._mixtures.fewest_links:
                links = self._sets.to_search(unexplained, start[0].satisfied)
                yield [*start, self._state(links, rough, len(start) + 1).links]

    def _state(self, chosen: Bools, settings: AssemblySettings, number: int) -> _State:
        links = [*itertools.compress(self._links, chosen), *self._contacts]
        return self._measured(self._build(links, settings, number))

    def _measured(self, found: Assembly) -> _State:
        return _State(found, self._likelihood.measure(found.models[0].structure))

    def _fit(self, states: Sequence[_State]) -> MixtureFit:
        return self._likelihood.fit([state.links for state in states])


def _unexplained(states: Sequence[Measured]) -> Bools:
    violated: Bools = ~np.any([state.satisfied for state in states], axis=0)
    return violated
