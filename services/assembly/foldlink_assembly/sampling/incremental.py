"""Incremental assembly: bodies join into sub-assemblies, and those into the whole.

The surest join is made first, and each sub-assembly keeps many poses, so that later links and
interfaces can still choose among them.
"""

import hashlib
import itertools
from collections.abc import Sequence

import numpy as np

from foldlink.core.errors import InputError
from foldlink_assembly.sampling.joining import Assemblies, join
from foldlink_assembly.sampling.libraries import Libraries
from foldlink_assembly.scoring.problem import Problem

_Pair = tuple[tuple[int, ...], tuple[int, ...]]


class Joiner:
    """Joins groups of bodies, and remembers each join.

    Copies of two groups join as those did, and complexes that grow from different cores share many
    of their joins.

    Attributes:
        problem: It holds the bodies.
        libraries: The poses of pairs.
        half: Use only what this half of the sampling found.
    """

    def __init__(self, problem: Problem, libraries: Libraries, half: int | None = None) -> None:
        self.problem, self.libraries, self.half = problem, libraries, half
        self._known: dict[object, Assemblies | None] = {}

    def join(self, first: Assemblies, second: Assemblies) -> Assemblies | None:
        """Return the best poses of two groups together, or None if no library joins them."""
        problem = self.problem
        fixed, moving = sorted((first, second), key=lambda group: -len(group.members))
        members = [*fixed.members, *moving.members]
        subunits = [problem.bodies[body].subunit for body in members]
        key = (
            tuple(problem.copies_of(body)[0] for body in members),
            tuple(map(subunits.index, subunits)),  # Which members are parts of one subunit.
            *(hashlib.sha256(group.poses.tobytes()).digest() for group in (fixed, moving)),
        )
        if key not in self._known:
            self._known[key] = self._join_anew(fixed, moving)
        known = self._known[key]
        if known is None or known.members == members:
            return known
        # A term may tell copies apart, though the links do not.
        return Assemblies.scored(problem, members, known.poses, known.interfaces)

    def _join_anew(self, fixed: Assemblies, moving: Assemblies) -> Assemblies | None:
        rules = self.problem.parameters.joining
        sums = fixed.energies[:, None] + moving.energies
        a, b = np.unravel_index(
            np.argsort(sums, axis=None, kind="stable")[: rules.beam_width], sums.shape
        )
        apart = Assemblies(
            members=[*fixed.members, *moving.members],
            poses=np.hstack([fixed.poses[a], moving.poses[b]]),
            interfaces=fixed.interfaces[a] + moving.interfaces[b],
            energies=sums[a, b],
        )
        joined = join(
            self.problem, self.libraries, apart, len(fixed.members), rules.wide, self.half
        )
        return joined and joined.take(slice(rules.beam_width))


def assemble_incrementally(
    joiner: Joiner, parts: Sequence[Assemblies], rng: np.random.Generator
) -> Assemblies:
    """Join bodies, or groups that already have poses, until one assembly is left.

    Args:
        joiner: Its libraries must join all the parts.
        parts: What to start from.
        rng: The source of all randomness.
    """
    problem, libraries, half = joiner.problem, joiner.libraries, joiner.half
    rules = problem.parameters.joining
    groups = {tuple(part.members): part for part in parts}
    gains = np.full(libraries.link_counts.shape, -np.inf)
    for a, b in itertools.permutations([body for group in groups for body in group], 2):
        if library := libraries.between(a, b, half):
            gains[a, b] = -library.energies.min()
    if half:
        noise = rng.normal(0, rules.shuffle, gains.shape)
        gains += (noise + noise.T) / 2

    def link_worth(pair: _Pair) -> float:
        counts = libraries.link_counts[np.ix_(*pair)]
        # Copies share their links, so those beyond the best-linked pair count for little.
        further = rules.further_link_share * (counts.sum() - counts.max())
        return float(rules.link_worth * min(counts.max() + further, rules.most_links))

    # A join is first judged by its best pair of bodies. Trying it shows whether there is room.
    tried: dict[_Pair, tuple[float, Assemblies]] = {}

    def outlook(pair: _Pair) -> float:
        gain = (
            tried[pair][0] + rules.as_good_within if pair in tried else gains[np.ix_(*pair)].max()
        )
        return float(gain + link_worth(pair))

    while len(groups) > 1:
        problem.progress.report("joining the subunits", 1 - len(groups) / len(parts))
        pairs = list(itertools.combinations(groups, 2))
        outlooks = {pair: outlook(pair) for pair in pairs}
        for _ in range(rules.most_tries):
            if (best := max(pairs, key=outlooks.__getitem__)) in tried:
                break
            first, second = groups[best[0]], groups[best[1]]
            if joined := joiner.join(first, second):
                tried[best] = first.energies[0] + second.energies[0] - joined.energies[0], joined
                outlooks[best] = outlook(best)
        if not (done := [pair for pair in pairs if pair in tried]):
            raise InputError("the links and predictions do not join all the subunits")
        best = max(done, key=outlooks.__getitem__)
        joined = tried[best][1]
        groups = {key: group for key, group in groups.items() if key not in best}
        groups[tuple(joined.members)] = joined
        tried = {pair: found for pair, found in tried.items() if set(pair) <= groups.keys()}
    return next(iter(groups.values()))
