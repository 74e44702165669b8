"""Saying how a subunit of a model differs from the structure that was given for it."""

import itertools
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtrc

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Link, Site
from foldlink.core.motions import DemandingLink, Motion, ShapeChange
from foldlink.core.splits import format_ranges
from foldlink.core.superposition import rmsd, superpose
from foldlink_assembly.motion.search import is_mended
from foldlink_assembly.parameters.motion import Moving

_HINGE_WIDTH = 2  # Residues on each side of a cut that are named as its hinge.


@dataclass(frozen=True, kw_only=True, eq=False)
class Comparison:
    """One subunit as it was given, and in a model.

    Attributes:
        given: The (3,) Cα atoms of its given structure, in order, Å.
        model: Those of the whole model.
        body_of: For each of its rigid residues, what those that moved as one share.
        by_map: The residues that a map has placed.
        loose: Those whose place is otherwise arbitrary, so that they are not said to move.
        bend: The RMSD of its bend along soft modes, Å.
        links: The model's crosslinks.
        rules: They say what counts as moved.
    """

    given: Mapping[Site, Floats]
    model: Mapping[Site, Floats]
    body_of: Mapping[Site, Hashable]
    by_map: Collection[Site] = ()
    loose: Collection[Site] = ()
    bend: float = 0.0
    links: Sequence[Link]
    rules: Moving

    def bodies(self) -> list[list[Site]]:
        """List the residues of each body. The first, which is the largest, is held still."""
        bodies: dict[Hashable, list[Site]] = {}
        for site in filter(self.body_of.__contains__, self.given):
            bodies.setdefault(self.body_of[site], []).append(site)
        return sorted(bodies.values(), key=len, reverse=True)

    def describe(
        self,
        probability: float,
        precision: Callable[[list[Site], list[Site]], float | None] = lambda body, still: None,
    ) -> ShapeChange:
        """Name its motions, and what demands each.

        Args:
            probability: That the subunit has moved.
            precision: Gives that of a body against the one that is held still, in Å.
        """
        still, *others = self.bodies()
        laid = superpose(*self._both(still)).apply(np.array(list(self.given.values())))
        # The model as it would be if the subunit had kept its shape.
        rigid = {**self.model, **dict(zip(self.given, laid, strict=True))}
        demands, motions = list(self._demands(rigid)), []
        for body in others:
            before, after = (np.array([ca[site] for site in body]) for ca in (rigid, self.model))
            members = set(body)
            links = tuple(one for ends, one in demands if not members.isdisjoint(ends))
            by_map = body[0] in self.by_map
            if (by_map or body[0] not in self.loose) and rmsd(
                before, after
            ) >= self.rules.moved_from:
                spread = precision(body, still)
                motions.append(
                    Motion(
                        residues=format_ranges(body, self.given),
                        shift=round(rmsd(before, after), 1),
                        angle=round(
                            float(np.degrees(superpose(before, after).rotation.magnitude()))
                        ),
                        hinges=format_ranges(self._hinges(members), self.given),
                        links=links,
                        by_map=by_map,
                        precision=spread and round(spread, 1),
                    )
                )
        chains = tuple(dict.fromkeys(site.chain for site in self.given))
        inner = [link for link in self.links if link.among(chains) == link]
        as_given, violated = (
            sum(not one.is_satisfied(ca) for one in inner) for ca in (rigid, self.model)
        )
        first, second = self._both([*still, *(site for body in others for site in body)])
        chance = bdtrc(violated - 1, len(inner), self.rules.usual_violated) if violated else 1.0
        return ShapeChange(
            chains=chains,
            probability=round(probability, 3),
            rmsd=round(rmsd(superpose(first, second).apply(first), second), 1),
            motions=tuple(sorted(motions, key=lambda motion: -motion.shift)),
            still=format_ranges(still, self.given),
            bend=round(self.bend, 1),
            links=len(inner),
            violated_as_given=as_given,
            violated=violated,
            explained=bool(chance >= self.rules.unexplained_below),
        )

    def _both(self, sites: Sequence[Site]) -> tuple[Floats, Floats]:
        return np.array([self.given[s] for s in sites]), np.array([self.model[s] for s in sites])

    def _demands(
        self, rigid: Mapping[Site, Floats]
    ) -> Iterator[tuple[tuple[Site, Site], DemandingLink]]:
        """Yield the links that the model mends, the most violated first, each with its ends."""
        spans = [(one.measure(rigid), one.measure(self.model), one) for one in self.links]
        measured = [(before, after, link) for before, after, link in spans if before and after]
        for before, after, link in sorted(measured, key=lambda own: own[0].bound - own[0].distance):
            was, now = (np.array(one.distance - one.slack) for one in (before, after))
            if is_mended(was, now, np.array(link.max_distance), self.rules.grace):
                yield (
                    after.pair,
                    DemandingLink(
                        file=link.file,
                        line=link.line,
                        ends=(str(after.ends[0]), str(after.ends[1])),
                        given_distance=round(before.distance, 1),
                        distance=round(after.distance, 1),
                    ),
                )

    def _hinges(self, members: Collection[Site]) -> Iterator[Site]:
        """Yield the residues around each place where a chain passes from a body to another."""
        sites = list(self.given)
        held = [k for k, site in enumerate(sites) if site in self.body_of]
        for a, b in itertools.pairwise(held):
            if sites[a].chain == sites[b].chain and (sites[a] in members) != (sites[b] in members):
                around = sites[max(a + 1 - _HINGE_WIDTH, 0) : b + _HINGE_WIDTH]
                yield from (site for site in around if site.chain == sites[a].chain)
