"""Letting the subunits of a model follow an EM map, about their hinges and along soft modes.

The model already lies in the map. Each round tries the likeliest parts of every subunit in the
density that the rest leaves, and frees the best. Then the subunits may bend. A freedom is kept only
if the map's likelihood pays for it, so a subunit that is right stays exactly as it was.
"""

import math
from collections.abc import Mapping, Sequence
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
from foldlink_assembly.evidence.em_map.places import optimize
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.transforms import ROTATION, compose, from_parts, invert
from foldlink_assembly.motion.linkage import Linkage, Shape
from foldlink_assembly.motion.map_energy import Bends, MapEnergy
from foldlink_assembly.motion.modes import soft_modes
from foldlink_assembly.motion.parts import Part, find_parts, merged
from foldlink_assembly.motion.strain import find_ties
from foldlink_assembly.motion.tempering import Prior
from foldlink_assembly.motion.trace import Trace

FOLLOWING = "fitting domains into the map"  # The activity.
_SAME_PART = 0.15  # The share of its residues by which a part may differ from one that is tried.
_DRAWS = 10  # For each start, of which those that strain no chain are kept.
_FREEDOMS = 6  # Of a rigid body.


class Followed(NamedTuple):
    """A model's shape in a map.

    Attributes:
        shape: Its first parts are the whole subunits, in order.
        gains: For each subunit that has changed, the log likelihood gained beyond the cost.
    """

    shape: Shape
    gains: Mapping[int, float]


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
        self._worth = term.gains(
            [beads[self._trace.subunits[owners] == k] for k in range(len(layout.subunits))]
        )

    def run(self, progress: Progress) -> Followed:
        """Free all that pays."""
        trace, subunits = self._trace, self._layout.subunits
        free = [place for place, one in enumerate(subunits) if one.split and self._worth[place] > 0]
        members = (trace.subunits == place for place in range(len(subunits)))
        wholes = (
            Part(members=m, pivot=trace.ca[m].mean(axis=0), slack=0, log_odds=0) for m in members
        )
        shape = Shape(Linkage(trace, tuple(wholes)), np.zeros((len(subunits), 6)))
        gains: dict[int, float] = {}
        for done, place in enumerate(free):
            progress.report(FOLLOWING, done / len(free))
            found, gain = self._follow(shape, place)
            if gain:
                shape, gains[place] = found, gain
        return Followed(shape, gains)

    def _follow(self, shape: Shape, subunit: int) -> tuple[Shape, float]:
        """Return the shape once a subunit has followed the map, and what it gains by that."""
        rules, energy, own = self._rules, self._energy, [subunit]
        cost = rules.freedom_cost + rules.freedom_share * self._worth[subunit]
        # What the subunit gains as one rigid body pays for no freedom.
        (shape, value), gained = energy.refined(shape, own), 0.0
        parts = self._parts_of(subunit)
        for _ in range(rules.most_parts):
            tries = [self._placed_best(shape, one) for one in self._likeliest(shape, parts)]
            start, promise = max(tries, key=lambda one: one[1], default=(shape, 0.0))
            if promise < rules.promising * _FREEDOMS * cost:
                break
            found, higher = energy.refined(start, [*own, len(shape.motion)])
            gain = self._net(higher - value, shape, found) + found.linkage.parts[-1].log_odds
            if gain <= _FREEDOMS * cost:
                break
            own.append(len(shape.motion))
            shape, value, gained = found, higher, gained + gain - _FREEDOMS * cost
        if energy.term.resolution <= rules.bends_within and (
            bends := self._bends(shape, subunit, cost)
        ):
            found, higher = energy.refined(shape, own, bends)
            gain = self._net(higher - value, shape, found) - cost * len(bends.modes)
            if gain > 0 and bend_of(found, subunit) >= rules.least_bend:
                shape, gained = found, gained + gain
        return shape, gained

    def _parts_of(self, subunit: int) -> list[Part]:
        """List the parts that are large enough for the map to place."""
        rules, split = self._rules, self._layout.subunits[subunit].split
        least = max(
            rules.least_residues, rules.residues_per_element * self._energy.term.resolution**3
        )
        parts = find_parts(self._trace, subunit, split, self._layout.parameters.moving)
        return merged((part for part in parts if len(part) >= least), _SAME_PART)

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
        start = Shape(linkage, np.vstack([shape.motion, np.zeros(6)]), shape.bend)
        placed, is_own = energy.placed(start), linkage.parts[last].members[energy.owners]
        landscape, (beads, centre) = energy.left_by(placed[~is_own]), centred([placed[is_own]])
        ties, reaches = find_ties(linkage, parameters.moving)

        def stretches(own: Floats) -> Floats:
            motions = np.tile(start.motion, (len(own), 1, 1))
            motions[:, last] = own
            ends = linkage.positions(motions, ties.ravel()).reshape(len(own), -1, 2, 3)
            excess = np.linalg.norm(ends[:, :, 0] - ends[:, :, 1], axis=-1) - reaches
            return self._rules.stretch_cost * np.square(excess.clip(0)).sum(axis=1)

        drawn = Prior(linkage, parameters.moving).draw(last, _DRAWS * self._rules.starts, self._rng)
        drawn = np.vstack([np.zeros(6), drawn[:, 0]])
        motions = np.tile(start.motion, (self._rules.starts, 1, 1))
        motions[:, last] = drawn[
            np.argsort(stretches(drawn).round(), kind="stable")[: len(motions)]
        ]
        # From the centred beads to where the part's residues were before any motion.
        to_given = compose(invert(start.transforms[last + 1]), from_parts(np.eye(3), centre))
        places = compose(linkage.transforms(motions)[:, last + 1], to_given)
        at_first = climb(landscape.table, beads, from_parts(np.eye(3), centre)[None], 0.0, 0)[0]
        matches = optimize(landscape, beads, places, parameters.map_scan)
        found = linkage.motion_to(last, compose(places, invert(to_given)), start.transforms)
        gains = matches - at_first - stretches(found) + linkage.parts[last].log_odds
        start.motion[last] = found[gains.argmax()]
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

    def _net(self, gain: float, before: Shape, after: Shape) -> float:
        """Take from a gain what the links lose between two shapes."""
        counts = []
        for shape in (before, after):
            ca = dict(zip(self._trace.network.sites, shape.ca, strict=True))
            counts.append(sum(link.is_satisfied(ca) for link in self._links))
        return gain + self._rules.link_cost * (counts[1] - counts[0])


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
