"""Letting the subunits of a model follow an EM map, about their hinges and along soft modes.

The model already lies in the map. Each round tries the likeliest parts of every subunit in the
density that the rest leaves, and frees the best. Then the subunits may bend. A freedom is kept only
if the map's likelihood pays for it, so a subunit that is right stays exactly as it was.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Link, Site
from foldlink.core.progress import Progress
from foldlink_assembly.analysis.map_fit import chains_as_body
from foldlink_assembly.evidence.em_map.beads import MASSES, POSITION, beads_of, centred, moved
from foldlink_assembly.evidence.em_map.kernel.lookups import climb
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.evidence.em_map.places import find_places, optimize
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.transforms import ROTATION, compose, from_parts, invert
from foldlink_assembly.motion.linkage import Linkage, Shape, carried
from foldlink_assembly.motion.map_energy import Bends, MapEnergy
from foldlink_assembly.motion.modes import soft_modes
from foldlink_assembly.motion.parts import Part, find_parts, merged, with_other_sides
from foldlink_assembly.motion.strain import find_ties
from foldlink_assembly.motion.tempering import Prior
from foldlink_assembly.motion.trace import Trace

FOLLOWING = "fitting domains into the map"  # The activity.
_SAME_PART = 0.15  # The share of its residues by which a part may differ from one that is tried.
_DRAWS = 10  # For each start, of which those that strain no chain are kept.
FREEDOMS = 6  # Of a rigid body.


class Followed(NamedTuple):
    """A model's shape in a map.

    Attributes:
        shape: Its first parts are the whole subunits, in order.
        gains: For each subunit that has changed, the log likelihood gained beyond the cost.
        cost: What the map has paid for the freedoms, and for any links that they violate.
    """

    shape: Shape
    gains: Mapping[int, float]
    cost: float


class MapFollower:
    """Frees the parts of one model."""

    def __init__(
        self,
        structure: gemmi.Structure,
        layout: Layout,
        term: MapLikelihood,
        links: Sequence[Link],
        rng: np.random.Generator,
        occupancies: Mapping[Site, float] | None = None,
    ) -> None:
        """Take a model of a layout's subunits, and how strong each residue's density is."""
        self._layout, self._links, self._rng = layout, links, rng
        self._trace, self._rules = Trace.of(structure, layout.subunits), layout.parameters.following
        beads, owners = _beads_on(self._trace, structure, layout)
        strengths = [(occupancies or {}).get(site, 1.0) for site in self._trace.network.sites]
        beads[MASSES] *= np.array(strengths)[owners]
        self._energy = MapEnergy(term, beads, owners, layout.parameters)

    def run(self, progress: Progress) -> Followed:
        """Free all that pays, in a model that lies in the map."""
        energy, subunits, shape = self._energy, self._layout.subunits, self._as_given()
        of_beads = self._trace.subunits[energy.owners]
        worths = energy.term.gains([energy.beads[of_beads == k] for k in range(len(subunits))])
        free = [place for place, one in enumerate(subunits) if one.split and worths[place] > 0]
        gains, cost = dict[int, float](), 0.0
        for done, place in enumerate(free):
            progress.report(FOLLOWING, done / len(free))
            found, gain, paid = self.follow(shape, [place], worths[place])
            if gain:
                shape, gains[place], cost = found, gain, cost + paid
        return Followed(shape, gains, cost)

    def search(self, cores: Executor) -> Iterator[tuple[Shape, Floats, float]]:
        """Place one side of each likely hinge in the whole map, and then the other side.

        This finds a lone subunit that has moved too far to be placed as one rigid body.

        Yields:
            The best shapes, each with its placed beads, and its log odds by all but the map.
        """
        energy, rules, given, tries = self._energy, self._rules, self._as_given(), []

        def anchors(own: Floats) -> Floats:
            """Return (n, 6) motions of the subunit that take some of its beads to their places."""
            (beads, centre), scan = centred([own]), self._layout.parameters.map_scan
            places = find_places(energy.term.landscape, beads, scan, cores)[0][: rules.anchors]
            moves = compose(places, from_parts(np.eye(3), -centre))
            return given.linkage.motion_to(0, moves, given.transforms)

        parts = self._parts_of(0)[: rules.anchored_parts]
        # A blurred map cannot orient one side alone, so the places of the whole are tried too.
        of_whole = anchors(energy.beads) if parts else np.empty((0, 3, 4))
        for part in parts:
            if not (linkage := given.linkage.with_part(part, rules.least_residues)):
                continue
            for motion in (*of_whole, *anchors(energy.beads[~part.members[energy.owners]])):
                start = self._placed_best(given._replace(motion=motion[None]), linkage)[0]
                tries.append((start, energy.weigh(start)[0] + self._log_odds(given, start)))
        for start, _ in sorted(tries, key=lambda one: -one[1])[: rules.refined]:
            found = energy.refined(start, [0, 1])[0]
            log_odds = self._log_odds(given, found) - energy.strain_of(found)
            yield found, energy.placed(found), log_odds

    def follow(self, shape: Shape, free: Sequence[int], worth: float) -> tuple[Shape, float, float]:
        """Let one subunit follow the map.

        Args:
            shape: Where to begin.
            free: The subunit's place, and then those of any parts of it that are free already.
            worth: Its log likelihood.

        Returns:
            The shape, what it gains beyond all that it pays, and the latter.
        """
        rules, energy, own = self._rules, self._energy, list(free)
        subunit, cost = own[0], rules.cost_of_one(worth)
        # What the subunit gains by the freedoms that it has pays for no new one.
        shape, rigid = energy.refined(shape, own)
        parts, value, paid = self._parts_of(subunit), rigid, 0.0
        for _ in range(rules.most_parts):
            tries = [self._placed_best(shape, one) for one in self._likeliest(shape, parts)]
            start, promise = max(tries, key=lambda one: one[1], default=(shape, 0.0))
            if promise < rules.promising * FREEDOMS * cost:
                break
            found, higher = energy.refined(start, [*own, len(shape.motion)])
            price = FREEDOMS * cost - self._log_odds(shape, found)
            if higher - value <= max(price, 0):
                break
            own.append(len(shape.motion))
            shape, value, paid = found, higher, paid + price
        if energy.term.resolution <= rules.bends_within and (
            bends := self._bends(shape, subunit, cost)
        ):
            found, higher = energy.refined(shape, own, bends)
            price = cost * len(bends.modes) - self._log_odds(shape, found)
            if higher - value > max(price, 0) and bend_of(found, subunit) >= rules.least_bend:
                shape, value, paid = found, higher, paid + price
        return shape, value - rigid - paid, paid

    def _as_given(self) -> Shape:
        trace, count = self._trace, len(self._layout.subunits)
        members = (trace.subunits == place for place in range(count))
        wholes = (
            Part(members=m, pivot=trace.ca[m].mean(axis=0), slack=0, log_odds=0) for m in members
        )
        return Shape(Linkage(trace, tuple(wholes)), np.zeros((count, FREEDOMS)))

    def _parts_of(self, subunit: int) -> list[Part]:
        """List the sides of each hinge whose smaller side is large enough for the map to place."""
        rules, split = self._rules, self._layout.subunits[subunit].split
        least = max(
            rules.least_residues, rules.residues_per_element * self._energy.term.resolution**3
        )
        parts = find_parts(self._trace, subunit, split, self._layout.parameters.moving)
        large = merged((part for part in parts if len(part) >= least), _SAME_PART)
        return with_other_sides(self._trace, large)

    def _likeliest(self, shape: Shape, parts: Sequence[Part]) -> list[Linkage]:
        """Add each of the parts that are likeliest to move, by their prior and the map's pull."""
        energy, least = self._energy, self._rules.least_residues
        if not (linkages := list(filter(None, (shape.linkage.with_part(p, least) for p in parts)))):
            return []
        beads, pulls = energy.placed(shape), energy.weigh(shape)[1]

        def expected_gain(linkage: Linkage) -> float:
            is_own = linkage.labels[energy.owners] == len(linkage.parts)
            (own, _), forces = centred([beads[is_own]]), pulls[is_own]
            moment = np.cross(own[POSITION], forces).sum(axis=0)
            inertia = 2 / 3 * own[MASSES] @ np.square(own[POSITION]).sum(axis=1)
            squares = (
                np.square(forces.sum(axis=0)).sum() / own[MASSES].sum() + moment @ moment / inertia
            )
            return float(squares / (2 * energy.curvature) + linkage.parts[-1].log_odds)

        # A part that lies far from its density feels no pull, so half are chosen by their prior.
        by_prior = linkages[: self._rules.tried_parts // 2]
        by_pull = sorted(linkages[len(by_prior) :], key=expected_gain, reverse=True)
        return [*by_prior, *by_pull][: self._rules.tried_parts]

    def _placed_best(self, shape: Shape, linkage: Linkage) -> tuple[Shape, float]:
        """Search for the last part of a linkage in the density that the rest leaves.

        Returns:
            The shape with that part in its best place, and the gain in log odds.
        """
        energy, parameters, last = self._energy, self._layout.parameters, len(shape.motion)
        start = Shape(linkage, np.vstack([shape.motion, np.zeros(FREEDOMS)]), shape.bend)
        placed, is_own = energy.placed(start), linkage.labels[energy.owners] == last + 1
        landscape, (beads, centre) = energy.left_by(placed[~is_own]), centred([placed[is_own]])
        (ties, reaches), present = find_ties(linkage, parameters.moving), start.transforms

        def stretches(transforms: Floats) -> Floats:
            """Weigh (n, 3, 4) transforms of the part. Any part that it holds stays where it is."""
            every = np.tile(present, (len(transforms), 1, 1, 1))
            every[:, last + 1] = transforms
            ends = [carried(every[:, linkage.labels[k]], self._trace.ca[k]) for k in ties.T]
            excess = np.linalg.norm(ends[0] - ends[1], axis=-1) - reaches
            costs: Floats = self._rules.stretch_cost * np.square(excess.clip(0)).sum(axis=1)
            return costs

        motions = np.tile(start.motion, (_DRAWS * self._rules.starts, 1, 1))
        motions[1:, last:] = Prior(linkage, parameters.moving).draw(
            last, len(motions) - 1, self._rng
        )
        drawn = linkage.transforms(motions)[:, last + 1]
        drawn = drawn[np.argsort(stretches(drawn).round(), kind="stable")[: self._rules.starts]]
        # From the centred beads to where the part's residues were before any motion.
        to_given = compose(invert(present[last + 1]), from_parts(np.eye(3), centre))
        places = compose(drawn, to_given)
        at_first = climb(landscape.table, beads, from_parts(np.eye(3), centre)[None], 0.0, 0)[0]
        gains = optimize(landscape, beads, places, parameters.map_scan) - at_first
        found = compose(places, invert(to_given))
        turns = linkage.motion_to(last, found, present)
        gains += self._log_priors(linkage, turns) - stretches(found)
        start.motion[last] = turns[gains.argmax()]
        for inner in np.flatnonzero(linkage.holders == last + 1).tolist():
            start.motion[inner] = linkage.motion_to(inner, present[inner + 1], start.transforms)
        return start, float(gains.max())

    def _bends(self, shape: Shape, subunit: int, cost: float) -> Bends | None:
        """Choose the soft modes along which the map pulls hard enough to pay for them."""
        energy, rules, is_own = self._energy, self._rules, self._trace.subunits == subunit
        own, stiffness = soft_modes(self._trace.of_subunit(subunit), rules.modes)
        modes, spreads = (
            np.zeros((len(own), *self._trace.ca.shape)),
            rules.bend_size / np.sqrt(stiffness),
        )
        modes[:, is_own] = own
        rotations = shape.transforms[shape.linkage.labels[energy.owners]][ROTATION]
        moves = np.einsum("nxy,mny->mnx", rotations, modes[:, energy.owners])
        slopes = np.tensordot(moves, energy.weigh(shape)[1])
        curvatures = energy.curvature * np.square(moves).sum(axis=2) @ energy.beads[MASSES]
        pays = slopes**2 / (2 * (curvatures + spreads**-2.0)) > cost
        return Bends(modes[pays], spreads[pays]) if pays.any() else None

    def _log_odds(self, before: Shape, after: Shape) -> float:
        """Weigh a shape against an earlier one by the links, and by the prior of any new part."""
        counts = []
        for shape in (before, after):
            ca = dict(zip(self._trace.network.sites, shape.ca, strict=True))
            counts.append(sum(link.is_satisfied(ca) for link in self._links))
        log_odds = self._rules.link_cost * (counts[1] - counts[0])
        if len(after.motion) > len(before.motion):
            log_odds += float(self._log_priors(after.linkage, after.motion[-1:])[0])
        return log_odds

    def _log_priors(self, linkage: Linkage, motions: Floats) -> Floats:
        """Return (n,) log odds for (n, 6) motions of a linkage's last part.

        The cost of the freedoms covers a usual motion. A larger one, such as a flip, costs more.
        """
        part = linkage.parts[-1]
        prior = Prior(Linkage(self._trace, (part,)), self._layout.parameters.moving)
        at_rest, *others = prior.log_density(np.vstack([np.zeros(FREEDOMS), motions])[:, None])
        logs: Floats = np.minimum(others - at_rest + self._rules.usual_motion, 0) + part.log_odds
        return logs


def bend_of(shape: Shape, subunit: int) -> float:
    """Return the Cα RMSD in Å by which a subunit is bent."""
    if shape.bend is None:
        return 0.0
    return math.sqrt(
        np.square(shape.bend[shape.linkage.trace.subunits == subunit]).sum(axis=1).mean()
    )


def _beads_on(trace: Trace, structure: gemmi.Structure, layout: Layout) -> tuple[Floats, Ints]:
    """Return the beads of a model's rigid residues and ligands, and the residue that each is on."""
    beads, owners, index, tree = [], [], trace.network.index, KDTree(trace.ca)
    for subunit in layout.subunits:
        chains = [chain.name for chain in subunit.structure[0]]
        body = chains_as_body(chains, structure, layout.parameters, subunit.predicted)
        own = moved(beads_of(body), invert(body.from_file))
        rows = tree.query(own[POSITION])[1]
        rows[: len(body.sites)] = [index.get(site, -1) for site in body.sites]
        beads.append(own[rows >= 0])
        owners.append(rows[rows >= 0])
    return np.vstack(beads), np.concatenate(owners)
