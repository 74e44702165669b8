"""Which parts of a structure its links ask to move, and where to.

Each round weighs every part that violated links end on, and frees the best if together they are
likelier than no further motion. The shape that comes out is the middle of the posterior, so a part
moves as far as the links require and no further.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp

from foldlink.core.arrays import Bools, Floats
from foldlink.core.progress import Progress
from foldlink.molecule.domains import MIN_BODY_RESIDUES
from foldlink_assembly.motion.linkage import Linkage, Shape
from foldlink_assembly.motion.parts import Part, merged
from foldlink_assembly.motion.posterior import Posterior
from foldlink_assembly.motion.weigher import Hypothesis, Weigher

MOVING = "moving domains"  # The activity.
_SCREENING_MOVES = 4  # After each step of the tempering.
_MOVES = 10
_NEGLIGIBLE = 4.0  # In log odds behind the best hypothesis.
_SAME_IN_ARM = 0.1  # The share of its residues by which a part of an arm may differ from another.
_EVENNESS = 0.4  # The power of its odds that a part keeps once another has broken its contacts.
_THIRD_PARTS = 10  # That are tried on the best arm.


class Shapes(NamedTuple):
    """What the links say of a structure's shape.

    Attributes:
        best: The shape to report. Its linkage has no parts if the links demand no motion.
        posterior: All shapes, among which the given one may be.
        probability: That a motion which violated links ask for has happened.
        log_odds: Of the motions that `best` stands for, against none.
    """

    best: Shape
    posterior: Posterior
    probability: float = 0.0
    log_odds: float = 0.0


def is_mended(before: Floats, after: Floats, bounds: Floats, grace: float) -> Bools:
    """Say which links are violated at some lengths and no longer at others, with a grace. In Å."""
    mended: Bools = (before > bounds) & (after < np.minimum(before - grace, bounds + grace))
    return mended


@dataclass(frozen=True, eq=False)
class HingeSearch:
    """The search for the motions of some parts.

    Attributes:
        weigher: The evidence.
        parts: Those that may move, the likeliest first.
        rng: The source of all randomness.
        progress: Takes reports, and says when to stop.
        rivals: Parts that never move. If their motion explains the links better, nothing does.
    """

    weigher: Weigher
    parts: Sequence[Part]
    rng: np.random.Generator
    progress: Progress
    rivals: Sequence[Part] = ()

    def run(self, *, in_complex: bool = False) -> Shapes:
        """Free parts until the links ask for no more.

        Args:
            in_complex: Whether the structure is a docked complex. Fewer parts then move, and those
                that no violated links end on are not weighed. Those never move, but they say how
                far a lone subunit could have without the links' showing it.
        """
        links, rules = self.weigher.links, self.weigher.rules
        best = Shape.as_given(self.weigher.trace)
        held = Hypothesis(best.linkage, best.motion[None], 0.0)
        every, probability = [held], 0.0
        trace = self.weigher.trace
        every += [self._free(held, Linkage(trace, (part,)), _MOVES) for part in self.rivals]
        if not in_complex:
            asked_for = self._ended_on(links.given > links.bounds, rules.least_demanding)
            others = (Linkage(trace, (p,)) for p in self.parts if p not in asked_for)
            every += [self._free(held, linkage, 0) for linkage in others]
        while len(held.linkage.parts) < (rules.most_moved if in_complex else rules.most_parts):
            lengths = links.lengths(best.ca)
            if not (asked := self._round(held, lengths)):
                break
            every += asked
            log_odds = _total(asked)
            probability = probability or math.exp(log_odds - _total(every))
            middle = Posterior.of(asked, self.rng).centred(self.weigher, self.rng)
            mended = is_mended(lengths, links.lengths(middle.ca), links.bounds, rules.grace)
            is_likely = probability >= rules.moves_from and log_odds > held.log_odds
            if not is_likely or mended.sum() < rules.least_demanding:
                break
            # One linkage goes on for all those of its round.
            chosen = next(one for one in asked if one.linkage is middle.linkage)
            held, best = chosen._replace(log_odds=log_odds), middle
        return Shapes(best, Posterior.of(every, self.rng), probability, held.log_odds)

    def _round(self, held: Hypothesis, lengths: Floats) -> list[Hypothesis]:
        """Weigh each further motion that links of some (n_links,) lengths in Å ask for."""
        bounds, rules = self.weigher.links.bounds, self.weigher.rules
        parts = self._ended_on(lengths > bounds, rules.least_demanding)
        found = self._weigh(held, (held.linkage.with_part(p, rules.least_residues) for p in parts))
        is_far = left = lengths > rules.far_past * bounds
        if is_far.any() and _total(found) > held.log_odds:
            after = self.weigher.links.lengths(Posterior.of(found, self.rng).middle().ca)
            left = is_far & ~is_mended(lengths, after, bounds, rules.grace)
        if left.sum() < rules.least_for_arm:
            return found
        # No one hinge will do. Links that are far too long may need two, or three.
        far = self._ended_on(is_far, rules.least_for_arm)
        far = merged((part for part in far if len(part) >= MIN_BODY_RESIDUES), _SAME_IN_ARM)
        arms = self._weigh(held, self._arms(held.linkage, far))
        if _total(arms) > held.log_odds - _NEGLIGIBLE:
            arm = max(arms, key=lambda one: one.log_odds)
            longer = (arm.linkage.with_part(p, MIN_BODY_RESIDUES) for p in _letting_go(far, 1.0))
            arms += self._weigh(arm, list(filter(None, longer))[:_THIRD_PARTS])
        return [*found, *arms]

    def _ended_on(self, chosen: Bools, least: int) -> list[Part]:
        """List the parts that at least some of the (n_links,) chosen links join to the rest."""
        links = self.weigher.links
        return [p for p in self.parts if (chosen & links.crossing(p.members)).sum() >= least]

    def _arms(self, linkage: Linkage, far: Sequence[Part]) -> list[Linkage]:
        """Add two parts at once, for links that are too long for any one hinge to mend."""
        rules, arms = self.weigher.rules, list[Linkage]()
        for inner in far:
            larger = [one for one in far if len(one) > len(inner)]
            outers = [one for one in larger if len(set(one.members[inner.members])) == 1]
            for outer in _letting_go(outers, rules.arm_odds):
                once = linkage.with_part(outer, MIN_BODY_RESIDUES)
                twice = once and once.with_part(replace(inner, lets_go=True), MIN_BODY_RESIDUES)
                arms += [twice] if twice else []
        arms.sort(key=lambda arm: -sum(part.log_odds for part in arm.parts))
        return arms[: rules.most_arms]

    def _free(self, held: Hypothesis, linkage: Linkage, moves: int) -> Hypothesis:
        count = self.weigher.rules.screening_draws * (len(linkage.parts) - len(held.linkage.parts))
        return self.weigher.free(held, linkage, count, moves, self.rng)

    def _weigh(self, held: Hypothesis, linkages: Iterable[Linkage | None]) -> list[Hypothesis]:
        """Screen some linkages, and sample the best of them again, in full."""
        rules, tried, found = self.weigher.rules, list(filter(None, linkages)), []
        for place, linkage in enumerate(tried):
            self.progress.report(MOVING, place / len(tried))
            found.append(self._free(held, linkage, _SCREENING_MOVES))
        found.sort(key=lambda one: -one.log_odds)
        least = max([held.log_odds, *(one.log_odds for one in found)]) - _NEGLIGIBLE
        for place, one in enumerate(found[: rules.most_redrawn]):
            # The screening often misses where an arm can reach.
            if one.log_odds > least - _NEGLIGIBLE * one.linkage.parts[-1].lets_go:
                self.progress.raise_if_cancelled()
                found[place] = self.weigher.free(held, one.linkage, rules.draws, _MOVES, self.rng)
        return found


def _total(hypotheses: Sequence[Hypothesis]) -> float:
    return float(logsumexp([one.log_odds for one in hypotheses]))


def _letting_go(parts: Sequence[Part], odds: float) -> list[Part]:
    """Let parts give up their contacts, and share some odds by their own, made more even."""
    shares = log_softmax([_EVENNESS * part.log_odds for part in parts]) if parts else []
    own = zip(parts, shares, strict=True)
    return [replace(part, log_odds=math.log(odds) + share, lets_go=True) for part, share in own]
