"""Freeing further parts, by sequential Monte Carlo (Del Moral, Doucet and Jasra 2006).

The part's motions are drawn from their prior, and its links and its strain are turned on step by
step. That gives a sample of the posterior, and the evidence for the part: its likelihood averaged
over all that it could have done. So a part gains nothing from a freedom that it does not need.

The likelihood of a link that is far too long is flat. So on the way, and at neither end of it, such
links also pull.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_assembly.motion.linkage import SHIFT, TURN, Linkage
from foldlink_assembly.parameters.motion import Moving

Weigh = Callable[[Floats], Floats]  # As `kernel.weights.weigh`, given only the motions.

_KEPT_SHARE = 0.45  # Of the effective sample, at each step.
_STEPS = np.geomspace(1e-3, 1.0, 25)  # Those that are tried, as shares of what is left.
_MOST_STEPS = 40
_LEAST_ROOM = 0.05  # A smaller share of a part's motions without strain is too few draws to trust.
_JUMPS = (
    0.3,
    0.9,
)  # A move is between the squares of these shares of the difference of two other draws,
_JITTER = np.repeat([0.02, 0.3], 3)  # and this much noise, in radians and Å.


class Prior:
    """The motions of a linkage's parts before any strain: each a mixture of a few Gaussians."""

    def __init__(self, linkage: Linkage, rules: Moving) -> None:
        slacks = np.array([part.slack for part in linkage.parts])[:, None]
        # (n_parts, n_kinds) variances. A long linker lets a part stray, and turn in any way.
        self._shifts = np.square(rules.shifts) + slacks**2 / 3 * np.linspace(
            0, 1, len(rules.shifts)
        )
        self._turns = np.tile(np.square(rules.turns), (len(slacks), 1))
        for place in (k for k, part in enumerate(linkage.parts) if part.lets_go):
            self._turns[place, 0], self._shifts[place, 0] = (
                self._turns[place, -1],
                self._shifts[place, -1],
            )
            self._shifts[place] *= rules.arm_freedom**2
        self._heights = (self._shifts * self._turns) ** -1.5

    def draw(self, first: int, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, n_parts - first, 6) motions of the parts from some place on."""
        parts = np.arange(first, len(self._turns))
        kinds = rng.integers(self._turns.shape[1], size=(count, len(parts)))
        variances = np.stack([self._turns[parts, kinds], self._shifts[parts, kinds]], axis=-1)
        motions: Floats = rng.normal(0, np.sqrt(variances.repeat(3, axis=-1)))
        return motions

    def log_density(self, motions: Floats) -> Floats:
        """Return (n,) values for (n, n_parts, 6) motions, less a constant."""
        squares = np.square(motions)
        turns, shifts = (squares[own].sum(axis=-1, keepdims=True) for own in (TURN, SHIFT))
        densities = self._heights * np.exp(-0.5 * (turns / self._turns + shifts / self._shifts))
        logs: Floats = np.log(densities.sum(axis=-1) + 1e-300).sum(axis=-1)
        return logs


class Tempered(NamedTuple):
    """(n, n_parts, 6) draws from a posterior, and the log of the Bayes factor for its new parts."""

    motions: Floats
    log_factor: float


def free_parts(
    earlier: Floats,
    prior: Prior,
    before: Weigh,
    after: Weigh,
    moves: int,
    pull: float,
    rng: np.random.Generator,
) -> Tempered:
    """Sample a linkage, given a sample of it without its last parts.

    Args:
        earlier: (n, n_earlier_parts, 6) that sample.
        prior: Of all the parts.
        before: Weighs the earlier parts' motions.
        after: Weighs those of all.
        moves: Metropolis moves after each step, for each new part.
        pull: kT for each unit of the links' excess, halfway.
        rng: The source of all randomness.
    """
    count, first = earlier.shape[:2]
    motions = np.concatenate([earlier, prior.draw(first, count, rng)], axis=1)
    new_parts = np.arange(first, motions.shape[1])

    def values_of(tried: Floats, old: Floats | None = None) -> Floats:
        """Return (n, 4) the log prior, the log weights before and after, and the excess."""
        if old is None:
            old = before(np.ascontiguousarray(tried[:, :first])) @ [-1.0, 1.0, 0.0]
        strain, log_likelihood, excess = after(tried).T
        return np.array([prior.log_density(tried), old, log_likelihood - strain, excess]).T

    def blend(at: Floats) -> Floats:
        return np.array([1 + 0 * at, 1 - at, at, -4 * pull * np.sqrt(at) * (1 - np.sqrt(at))])

    # Strain shapes the prior, which must still add up to one.
    strains = after(np.concatenate([0 * earlier, motions[:, first:]], axis=1))[:, 0]
    log_factor = -np.log(max(np.exp(-strains).mean(), _LEAST_ROOM ** len(new_parts)))
    values, reached = values_of(motions), np.zeros(())
    for step in range(_MOST_STEPS):
        ahead = reached + (1 - reached) * _STEPS
        gains = (blend(ahead).T - blend(reached)) @ values.T
        weights = np.exp(gains - gains.max(axis=1, keepdims=True))
        is_rough = weights.sum(axis=1) ** 2 < _KEPT_SHARE * count * (weights**2).sum(axis=1)
        is_last = step == _MOST_STEPS - 1 or not (moves and is_rough.any())
        taken = -1 if is_last else max(is_rough.argmax() - 1, 0)
        reached = ahead[taken]
        log_factor += gains[taken].max() + np.log(weights[taken].mean())
        shares = weights[taken].cumsum() / weights[taken].sum()
        kept = shares.searchsorted((np.arange(count) + rng.random()) / count).clip(max=count - 1)
        motions, values, factors = motions[kept], values[kept], blend(reached)
        for move, part in enumerate(np.tile(new_parts, moves)):
            # Every third move lets an earlier part follow the new ones.
            moved = int(rng.integers(first)) if first and move % 3 == 2 else part
            own, tried = motions[:, moved], motions.copy()
            jumps = own[rng.permutation(count)] - own[rng.permutation(count)]
            tried[:, moved] += rng.uniform(*_JUMPS, (count, 1)) ** 2 * jumps
            tried[:, moved] += _JITTER * rng.standard_normal((count, 6))
            new = values_of(tried, values[:, 1] if moved >= first else None)
            accepted = -rng.standard_exponential(count) < (new - values) @ factors
            motions[accepted], values[accepted] = tried[accepted], new[accepted]
        if is_last:
            break
    return Tempered(motions, float(log_factor))
