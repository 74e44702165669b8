"""Adding states to a mixture, one at a time, for as long as each pays for itself."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Bools
from foldlink.core.assembly import Assembly, AssemblySettings, Minimize
from foldlink.core.crosslinks import Link
from foldlink.core.states import Mixture, StateTrial
from foldlink_assembly.mixtures.likelihood import Measured, MixtureLikelihood
from foldlink_assembly.mixtures.link_sets import LinkSets
from foldlink_assembly.mixtures.two_places import rough_places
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
        self._parameters, self._mixtures = parameters, parameters.mixtures
        self._links = [link for link in links if not link.contact]
        self._contacts = [link for link in links if link.contact]
        self._likelihood = MixtureLikelihood(self._links, subunit_of_chains(subunits), parameters)
        self._sets = LinkSets(subunits, self._links, parameters)

    def run(self, whole: Assembly, most: int, *, has_map: bool) -> Mixture:
        """Add states, up to `most` in all.

        A map shows the first state. So does the measured structure of one protein, which therefore
        needs no link of its own. Otherwise the states come out by their shares of the links.

        Args:
            whole: What all the links gave. It is the answer if no further state pays for itself.
            most: Two or more.
            has_map: Whether a map holds the first state.
        """
        states, trials = [self._measured(whole)], list[StateTrial]()
        given = None
        if len(self._subunits) == 1 and not has_map:
            given = self._likelihood.measure(self._subunits[0].structure)
        is_measured = given is not None and not self._subunits[0].predicted
        known = [given if given and is_measured else states[0].links]
        while len(known) < most:
            if len(known) == 1 and (places := self._rough_places(states[0])):
                alone, first, second = places
                rough = [[first, second], [*known, first], [*known, second]]
                trial, more = self._try_another(known, rough, rivals=[alone, first, second])
            else:
                trial, more = self._try_another(known, self._searches(known, states[0], given))
            trials.append(trial)
            if not trial.kept:
                break
            states, known = more, [state.links for state in more]
        shares = self._likelihood.fit([state.links for state in states]).shares
        stays = has_map or is_measured
        order = sorted(range(len(states)), key=lambda k: (k > 0 or not stays, -shares[k]))
        return Mixture(
            states=tuple(states[k].found for k in order),
            shares=tuple(round(float(shares[k]), 3) for k in order),
            trials=tuple(trials),
        )

    def _try_another(
        self,
        known: list[Measured],
        rough: Iterable[list[Measured]],
        rivals: Sequence[Measured] = (),
    ) -> tuple[StateTrial, list[_State]]:
        """Rebuild the best of some rough mixtures if it is promising, and judge it.

        Args:
            known: The states so far.
            rough: Mixtures with one more.
            rivals: Single states that such a mixture must beat too.
        """
        fit, mixtures = self._likelihood.fit, self._mixtures
        cost = mixtures.cost_of_pose if self._subunits[1:] else mixtures.cost_of_shape
        before = max(fit(fewer).log_likelihood for fewer in (known, *([one] for one in rivals)))
        best, rebuilt = max(rough, key=lambda more: fit(more).log_likelihood, default=known), []
        gain = max(fit(best).log_likelihood - before, 0.0)
        if gain >= mixtures.promising_share * cost:
            sets = self._sets.of_states(np.array([state.lengths for state in best]))
            rebuilt = [self._state(own, self._settings, k) for k, own in enumerate(sets, start=1)]
            best = [state.links for state in rebuilt]
            # A finished complex also answers to its interfaces, so it may fit the links less well.
            gain = max(fit(best).log_likelihood - before, gain if self._subunits[1:] else 0.0)
        unexplained = _unexplained(known)
        explained = list(itertools.compress(self._links, unexplained & ~_unexplained(best)))
        # The loop or tail of one protein may well have a single reactive residue.
        is_telling = _are_on_several_residues(explained) if self._subunits[1:] else bool(explained)
        trial = StateTrial(
            states=len(known) + 1,
            unexplained_links=int(unexplained.sum()),
            explained_links=len(explained),
            gain=round(gain, 1),
            cost=cost,
            kept=round(gain, 1) > cost and is_telling,
        )
        return trial, rebuilt

    def _rough_places(self, state: _State) -> list[Measured]:
        """Move the subunit whose links a complex violates: to its best place, and its best two."""
        apart = ~state.links.satisfied & self._sets.between
        if apart.sum() < self._mixtures.fewest_links:
            return []
        mover, structure = self._sets.mover(apart), state.found.models[0].structure
        chains, placed = (
            {chain.name for chain in one[0]} for one in (self._subunits[mover].structure, structure)
        )
        on_mover = itertools.compress(self._links, self._sets.on(mover) & self._sets.between)
        links = [own.anchored() for link in on_mover if (own := link.among(placed))]
        if not (links and chains < placed):
            return []
        rng = np.random.default_rng(self._settings.seed)
        alone, together = rough_places(structure, chains, links, self._parameters, rng)
        return list(map(self._likelihood.measure, (alone, *together)))

    def _searches(
        self, known: list[Measured], first: _State, given: Measured | None
    ) -> Iterator[list[Measured]]:
        """Yield mixtures with one more state, which is searched on the links that the others leave.

        Args:
            known: The states so far.
            first: The first of them, or if there is only one, what all the links gave.
            given: For one protein, its structure as it was given.
        """
        starts = [known]
        # One shape for all the links may lie half way between the given one and another.
        if len(known) == 1 and given and (given.satisfied != first.links.satisfied).any():
            yield [given, first.links]
            starts += [[given]] * (known[0] is not given)
        quick = replace(
            self._settings, minimize=Minimize.RIGID, rosetta=False, models=1, brief=True
        )
        for start in starts:
            if (unexplained := _unexplained(start)).sum() >= self._mixtures.fewest_links:
                links = self._sets.to_search(unexplained, start[0].satisfied)
                yield [*start, self._state(links, quick, len(start) + 1).links]

    def _state(self, chosen: Bools, settings: AssemblySettings, number: int) -> _State:
        links = [*itertools.compress(self._links, chosen), *self._contacts]
        return self._measured(self._build(links, settings, number))

    def _measured(self, found: Assembly) -> _State:
        return _State(found, self._likelihood.measure(found.models[0].structure))


def _unexplained(states: Sequence[Measured]) -> Bools:
    violated: Bools = ~np.any([state.satisfied for state in states], axis=0)
    return violated


def _are_on_several_residues(links: Sequence[Link]) -> bool:
    """Links that all end on one residue show that it is mobile or misassigned, and no pose."""
    ends = [{site for pair in link.pairs for site in pair} for link in links]
    return bool(ends) and not set.intersection(*ends)
