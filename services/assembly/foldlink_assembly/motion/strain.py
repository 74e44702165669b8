"""What resists a motion: contacts that slide, chains that stretch, and bodies that overlap."""

import numpy as np
from scipy.ndimage import distance_transform_edt

from foldlink.core.arrays import Floats, Ints
from foldlink_assembly.motion.kernel.weights import Strain
from foldlink_assembly.motion.linkage import Linkage
from foldlink_assembly.motion.trace import Trace, crossing
from foldlink_assembly.parameters.motion import Moving

_SPACING = 2.0  # Å
_MOST_CELLS = 2_000_000  # A larger subunit gets a coarser grid.
_MOST_CONTACTS = 24  # That stand for all those between bodies.
_MOST_PROBES = 80  # For each body.
_BRIDGE_REACH = 7.5  # Å between the Cα atoms of a disulfide, fully extended


class Strains:
    """Describes the strain of any linkage of one subunit to the compiled loop."""

    def __init__(self, trace: Trace, rules: Moving) -> None:
        self._trace, self._rules = trace, rules
        corner = trace.ca.min(axis=0) - rules.touching
        edges = trace.ca.max(axis=0) + rules.touching - corner
        spacing = max(_SPACING, float(np.cbrt(edges.prod() / _MOST_CELLS)))
        owners = np.full(np.ceil(edges / spacing).astype(int), -1)
        owners[*((trace.ca - corner) // spacing).astype(int).T] = np.arange(len(trace))
        cells = distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
        self._nearest = owners[*cells]
        self._grid = np.array([*corner, spacing, rules.touching, rules.overlapping])

    def of(self, linkage: Linkage) -> Strain:
        """Gather what acts between the bodies of a linkage."""
        trace, rules, labels = self._trace, self._rules, linkage.labels
        cuts = trace.cuts(labels)
        contacts = trace.network.pairs[crossing(trace.network.pairs, labels)]
        some = contacts[:: 1 + len(contacts) // (_MOST_CONTACTS * max(len(linkage.parts), 1))]
        seams = np.vstack([some, trace.steps[cuts]])
        slides = rules.slide**2 + np.concatenate([np.zeros(len(some)), trace.slacks[cuts] ** 2])
        each = rules.contact_cost * np.sqrt(len(contacts) * len(linkage.parts)) / max(len(some), 1)
        costs = np.repeat([each, rules.hinge_cost], [len(some), cuts.sum()])
        costs *= ~linkage.lets_go[labels[seams]].any(axis=1)
        ties, reaches = find_ties(linkage, rules)

        is_probed = labels > 0
        for first, last in ties[: cuts.sum()]:  # A hinge's own residues will give way.
            is_probed[first + 1 : last] = False
        rows = [np.flatnonzero(is_probed & (labels == k)) for k in range(len(linkage.parts) + 1)]
        strides = [1 + len(own) // _MOST_PROBES for own in rows]
        probes = [own[::stride] for own, stride in zip(rows, strides, strict=True)]
        overlap_costs = rules.overlap_cost * np.where(linkage.lets_go, 1 / rules.arm_freedom, 1)
        return Strain(
            seams=labels[seams],
            seam_points=np.column_stack([trace.ca[seams].mean(axis=1), slides, costs]),
            ties=ties,
            reaches=reaches,
            stretch_cost=rules.stretch_cost,
            probes=np.concatenate(probes),
            probe_costs=np.repeat(overlap_costs * strides, list(map(len, probes))),
            nearest=self._nearest,
            grid=self._grid,
        )


def find_ties(linkage: Linkage, rules: Moving) -> tuple[Ints, Floats]:
    """Return (n, 2) residues that hold two bodies together, and (n,) how far they reach, Å.

    They are the residues on each side of a hinge's play, and then the disulfides between bodies.
    """
    trace, labels = linkage.trace, linkage.labels
    cuts = trace.cuts(labels)
    goes_on = np.zeros(len(trace), bool)  # From each residue to the next, within one body.
    goes_on[trace.steps[~cuts & (trace.gaps == 0), 0]] = True
    ends = trace.steps[cuts].copy()
    plays = rules.play * np.where(linkage.lets_go[labels[ends]].any(axis=1), rules.arm_freedom, 1)
    for step in range(int(plays.max(initial=0))):
        onward = np.column_stack([-1 * goes_on[ends[:, 0] - 1], goes_on[ends[:, 1]]])
        ends += onward * (step < plays[:, None])
    bridges = trace.bridges[crossing(trace.bridges, labels)]
    reaches = np.concatenate(
        [
            rules.rise * (ends[:, 1] - ends[:, 0] + trace.gaps[cuts]),
            np.full(len(bridges), _BRIDGE_REACH),
        ]
    )
    ties = np.vstack([ends, bridges])
    given = np.linalg.norm(trace.ca[ties[:, 0]] - trace.ca[ties[:, 1]], axis=1)
    return ties, np.maximum(reaches, given)
