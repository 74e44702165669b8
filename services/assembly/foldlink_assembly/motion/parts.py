"""The parts of a subunit that could move against the rest, and how likely each is to.

They are found from the structure alone, so that the links can test them fairly: the sides of the
contact network's slow modes, stretches of a chain that little holds, and the bodies of the split.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.ndimage import minimum_filter, minimum_filter1d
from scipy.spatial.distance import squareform
from scipy.special import logsumexp

from foldlink.core.arrays import Bools, Floats
from foldlink.core.splits import Split
from foldlink.molecule.rearrangements import loose_parts
from foldlink_assembly.motion.trace import Trace, crossing
from foldlink_assembly.parameters.motion import Moving

_SAME_PART = 0.015  # The share of its residues by which a part may differ from another.
_MOST_CUT_PLACES = 800  # In one chain. A longer one is cut only at every few residues.


@dataclass(frozen=True, kw_only=True, eq=False)
class Part:
    """Residues that may move as one against the rest.

    Attributes:
        members: (n_residues,) which they are.
        pivot: (3,) the middle of its hinges, or of its contacts if no chain enters it, Å.
        slack: The root-mean-square length of its shortest linker, Å.
        log_odds: That it has moved, before any evidence is seen.
        lets_go: Whether it gives up its contacts and turns freely, as in a large rearrangement.
    """

    members: Bools
    pivot: Floats
    slack: float
    log_odds: float
    lets_go: bool = False

    @classmethod
    def of(cls, trace: Trace, members: Bools, log_odds: float) -> "Part":
        """Find where some residues are hinged."""
        cuts = trace.cuts(members)
        if cuts.any():
            slacks = trace.slacks[cuts]
            # A taut hinge holds the part, however long its other linkers are.
            middles, weights = trace.ca[trace.steps[cuts]].mean(axis=1), 1 / (1 + slacks) ** 2
            pivot, slack = np.average(middles, axis=0, weights=weights), float(slacks.min())
        else:
            touching = trace.network.pairs[crossing(trace.network.pairs, members)].ravel()
            pivot, slack = trace.ca[touching if len(touching) else members].mean(axis=0), 0.0
        return cls(members=members, pivot=pivot, slack=slack, log_odds=log_odds)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.members))


def find_parts(whole: Trace, subunit: int, split: Split | None, rules: Moving) -> list[Part]:
    """List the parts of a subunit that may move, the likeliest first.

    Without a split it has none. If the user has set its bodies, only those may move.
    """
    if split is None:
        return []
    trace = whole.of_subunit(subunit)
    found = [
        (members, math.log(min(odds, rules.most_body_odds)))
        for members, odds in _distinct(_bodies(trace, split.as_given))
    ]
    if not split.by_user:
        sides = (moved for moved, _ in loose_parts(trace.network, trace.subunits))
        every = map(_smaller, [*sides, *_stretches(trace, rules)])
        loose = _distinct((members, _cost(trace, members, rules)) for members in every)
        loose = sorted(loose, key=lambda one: one[1])[: rules.most_candidates]
        scale = math.log(rules.prior_odds) - logsumexp([-cost for _, cost in loose])
        found += [(members, scale - cost) for members, cost in loose]
    lifted = np.zeros((len(found), len(whole)), bool)
    lifted[:, whole.subunits == subunit] = np.reshape([one for one, _ in found], (-1, len(trace)))
    parts = (Part.of(whole, own, odds) for own, (_, odds) in zip(lifted, found, strict=True))
    return merged(parts, 0.0 if split.by_user else _SAME_PART)


def with_other_sides(trace: Trace, parts: Sequence[Part]) -> list[Part]:
    """Let the rest of each part's subunit move instead of it, as it may if a partner holds it."""
    halved = [replace(part, log_odds=part.log_odds - math.log(2)) for part in parts]
    subunits = (trace.subunits == trace.subunits[part.members.argmax()] for part in halved)
    others = [replace(p, members=own & ~p.members) for p, own in zip(halved, subunits, strict=True)]
    return sorted([*halved, *others], key=lambda part: -part.log_odds)


def merged(parts: Iterable[Part], tolerance: float) -> list[Part]:
    """Let the likeliest of parts that differ by at most a share of their residues stand for all."""
    kept: list[Part] = []
    for part in sorted(parts, key=lambda part: -part.log_odds):
        most = tolerance * len(part)
        near = (k for k, one in enumerate(kept) if abs(len(one) - len(part)) <= most)
        place = next((k for k in near if (kept[k].members != part.members).sum() <= most), None)
        if place is None:
            kept.append(part)
        else:
            log_odds = float(np.logaddexp(kept[place].log_odds, part.log_odds))
            kept[place] = replace(kept[place], log_odds=log_odds)
    return sorted(kept, key=lambda part: -part.log_odds)


def _smaller(members: Bools) -> Bools:
    return ~members if 2 * members.sum() > len(members) else members


def _cost(trace: Trace, members: Bools, rules: Moving) -> float:
    firmness = crossing(trace.network.pairs, members).sum() / members.sum() ** (2 / 3)
    hinges = trace.cuts(members) & trace.is_taut
    cuts = max(hinges.sum() + crossing(trace.bridges, members).sum(), 1)
    return float(rules.firmness_cost * firmness + rules.cut_cost * cuts)


def _distinct(found: Iterable[tuple[Bools, float]]) -> list[tuple[Bools, float]]:
    return list({members.tobytes(): (members, value) for members, value in found}.values())


def _bodies(trace: Trace, as_given: Floats) -> Iterator[tuple[Bools, float]]:
    """Yield each body of the split and each group that holds together, with its odds of moving."""
    if len(as_given) < 2:
        return
    bodies = np.arange(len(as_given))
    _, groups = to_tree(linkage(squareform(1 - as_given, checks=False)), rd=True)
    # Bodies that follow each other on a chain also move together, as those past a hinge do.
    in_order = list(dict.fromkeys(trace.bodies.tolist()))
    beyond = [in_order[k:] for k in range(1, len(in_order))]
    for group in (*(one.pre_order() for one in groups[:-1]), *beyond):
        inside = np.isin(bodies, group)
        stays = float(np.clip(as_given[np.ix_(inside, ~inside)].max(), 0.01, 0.99))
        yield _smaller(inside[trace.bodies]), (1 - stays) / stays


def _stretches(trace: Trace, rules: Moving) -> Iterator[Bools]:
    """Yield the stretches of each chain that are looser than those with nearly the same ends."""
    pairs, rows = trace.network.pairs, np.arange(len(trace))
    held = np.concatenate([[0], np.bincount(pairs.ravel(), minlength=len(trace)).cumsum()])
    for span in trace.network.chain_spans:
        step = math.ceil((span.stop - span.start) / _MOST_CUT_PLACES)
        edges = np.append(np.arange(span.start, span.stop, step), span.stop)
        own = pairs[((span.start <= pairs) & (pairs < span.stop)).all(axis=1)]
        first, second = (own - span.start).T // step
        # Entry [i, j] counts the contacts that lie wholly between the edges i and j.
        inner = np.zeros((len(edges), len(edges)))
        np.add.at(inner, (first, second + 1), 1)
        inner = inner[::-1].cumsum(axis=0)[::-1].cumsum(axis=1)
        sizes = edges - edges[:, None]
        smaller = np.minimum(sizes, len(trace) - sizes)
        firmness = (held[edges] - held[edges, None] - 2 * inner) / smaller.clip(1) ** (2 / 3)
        firmness[smaller < rules.least_residues] = np.inf
        window = 2 * math.ceil(rules.same_cut / step) + 1
        is_loosest = firmness == minimum_filter(firmness, 2 * window - 1)
        # A stretch that has a free end has only one cut, and is tried closely.
        is_free = ~np.isin(edges, trace.steps[trace.is_taut, 1])
        for axis, ends in enumerate([is_free, is_free[:, None]]):
            is_loosest |= ends & (firmness == minimum_filter1d(firmness, window - 2, axis))
        starts, stops = np.nonzero(is_loosest & np.isfinite(firmness))
        cuts = 2 - is_free[starts].astype(int) - is_free[stops]
        costs = rules.firmness_cost * firmness[starts, stops] + rules.cut_cost * cuts
        for k in np.argsort(costs, kind="stable")[: rules.most_candidates]:
            yield (edges[starts[k]] <= rows) & (rows < edges[stops[k]])
