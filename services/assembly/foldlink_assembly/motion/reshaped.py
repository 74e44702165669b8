"""A model whose subunits links and a map have given other shapes, one after the other."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import gemmi
import numpy as np
from scipy.special import expit

from foldlink.core.crosslinks import Site
from foldlink.core.motions import ShapeChange
from foldlink.core.structure import alpha_carbons
from foldlink.core.superposition import rmsd, superpose
from foldlink_assembly.evidence.em_map.likelihood import MapLikelihood
from foldlink_assembly.motion.atoms import build_shape
from foldlink_assembly.motion.description import Comparison
from foldlink_assembly.motion.following import Followed, MapFollower, bend_of
from foldlink_assembly.motion.linkage import Shape
from foldlink_assembly.motion.search import Shapes
from foldlink_assembly.scoring.setup import Setup

_SUREST = 0.99


@dataclass(frozen=True, kw_only=True, eq=False)
class Reshaped:
    """A model of a job's subunits, and what has been done to them.

    Attributes:
        setup: The job.
        structure: The model.
        clashes: Those that remain between bodies that have moved.
        body_of: For each rigid residue, what those that have moved as one share.
        by_links: What the links have said, if they were asked.
        by_map: The residues that a map has placed.
        map_gains: For each subunit that a map has changed, the log odds of that.
        bends: For the same, the Cα RMSD of their bend along soft modes, Å.
        log_odds: Of its shape against the given one, by all but the map's likelihood.
    """

    setup: Setup
    structure: gemmi.Structure
    clashes: int = 0
    body_of: Mapping[Site, Hashable]
    by_links: Shapes | None = None
    by_map: frozenset[Site] = frozenset()
    map_gains: Mapping[int, float] = field(default_factory=dict)
    bends: Mapping[int, float] = field(default_factory=dict)
    log_odds: float = 0.0

    def in_shape(self, shape: Shape, rng: np.random.Generator) -> "Reshaped":
        """Build all the atoms of a shape of its structure."""
        setup, sites = self.setup, shape.linkage.trace.network.sites
        built = build_shape(self.structure, shape, setup.layout, setup.links, rng, setup.stretches)
        labels = zip(sites, shape.linkage.labels.tolist(), strict=True)
        body_of = {site: (self.body_of[site], label) for site, label in labels}
        return replace(self, structure=built.structure, clashes=built.clashes, body_of=body_of)

    def following(
        self,
        term: MapLikelihood,
        rng: np.random.Generator,
        occupancies: Mapping[Site, float] | None = None,
    ) -> "Reshaped":
        """Let its subunits follow the map that it lies in."""
        setup = self.setup
        follower = MapFollower(self.structure, setup.layout, term, setup.links, rng, occupancies)
        followed = follower.run(setup.progress)
        return self.as_followed(followed, rng) if followed.gains else self

    def as_followed(self, followed: Followed, rng: np.random.Generator) -> "Reshaped":
        """Build a shape that a map has given its structure."""
        shape, gains, cost = followed
        trace, moved = shape.linkage.trace, shape.linkage.labels > len(self.setup.layout.subunits)
        # Either side of a hinge may be the one that is reported.
        hinged = np.flatnonzero(np.isin(trace.subunits, trace.subunits[moved]))
        return replace(
            self.in_shape(shape, rng),
            by_map=self.by_map.union(trace.network.sites[row] for row in hinged),
            map_gains=gains,
            bends={subunit: bend_of(shape, subunit) for subunit in gains},
            log_odds=self.log_odds - cost,
        )

    def rmsd_to(self, other: "Reshaped") -> float:
        """Return the Cα RMSD of two models' rigid residues in Å, once they are superposed."""
        first, second = (
            np.array([ca[site] for site in self.body_of])
            for ca in (alpha_carbons(self.structure), alpha_carbons(other.structure))
        )
        return round(rmsd(superpose(first, second).apply(first), second), 1)

    def change_of(self, subunit: int, conformer: int = 0, at_least: float = 0.0) -> ShapeChange:
        """Compare a subunit with a conformer. It has moved with `at_least` that probability."""
        setup = self.setup
        by_map = float(expit(self.map_gains.get(subunit, -np.inf)))
        by_links = self.by_links.probability if self.by_links else 0.0
        comparison = Comparison(
            given=alpha_carbons(setup.layout.subunits[subunit].conformers[conformer].structure),
            model=alpha_carbons(self.structure),
            body_of=self.body_of,
            by_map=self.by_map,
            loose=() if self.by_links else setup.layout.arbitrary,
            bend=self.bends.get(subunit, 0.0),
            links=[link for link in setup.links if not link.contact],
            rules=setup.parameters.moving,
        )
        return comparison.describe(min(max(by_map, by_links, at_least), _SUREST), self._precision)

    def _precision(self, body: Sequence[Site], still: Sequence[Site]) -> float | None:
        if not self.by_links or not self.by_links.best.linkage.parts or body[0] in self.by_map:
            return None
        best, posterior = self.by_links.best, self.by_links.posterior
        index = best.linkage.trace.network.index
        return posterior.spread(best, *(np.array([index[s] for s in own]) for own in (body, still)))
