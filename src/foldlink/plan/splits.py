"""Each subunit's rigid bodies: from the user, its confidence or packing, or links within it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Link, Site
from foldlink.core.splits import Split
from foldlink.molecule import domains
from foldlink.molecule.concerted import find_concerted, to_pairs
from foldlink.molecule.contact_network import ContactNetwork
from foldlink.molecule.rearrangements import Pairs
from foldlink.molecule.subunits import PlannedSubunit

_MIN_HINGE_LINKS = 3  # Two can be one mobile loop, or two false links.
_MEASURED_AS_GIVEN = 0.5  # For the bodies of a measured structure, before its links are seen.
# How often a link between two bodies is violated in their given arrangement.
_VIOLATED_IF_RIGHT = 0.1  # If that is right: the link is false, or the bodies breathe.
_VIOLATED_IF_WRONG = 0.6
_LEAST_LIKELY = 0.01


def with_splits(subunits: Sequence[PlannedSubunit], links: Sequence[Link]) -> list[PlannedSubunit]:
    """Set `PlannedSubunit.split` of every structure that the user does not keep whole.

    Args:
        subunits: A job's subunits, each followed by its copies.
        links: The links that can only lie within one subunit.
    """
    changed: list[PlannedSubunit] = []
    if len(subunits) == 1:  # The links of one subunit move its parts in assembly, with no cut here.
        links = []
    for place, subunit in enumerate(subunits):
        if subunit.structure is None or subunit.rigid:
            changed.append(subunit)
        elif subunit.copy:
            original = changed[place - subunit.copy]
            assert original.split
            names = {a.name: b.name for a, b in zip(original.chains, subunit.chains, strict=True)}
            changed.append(replace(subunit, split=original.split.renamed(names)))
        else:
            changed.append(replace(subunit, split=split_subunit(subunit, links)))
    return changed


def split_subunit(
    subunit: PlannedSubunit, links: Sequence[Link], maps: Floats | None = None
) -> Split:
    """Divide one subunit.

    Args:
        subunit: It has conformers, of which the first is divided.
        links: Links that can only lie within one subunit, this or another.
        maps: For a chain that Foldlink folded, its predicted distances, as from `Geometry.maps`.
    """
    network, pae = ContactNetwork.of(subunit.conformers[0].structure), subunit.conformers[0].pae
    support = None if maps is None else domains.support_of_contacts(network, maps)
    packed = None if subunit.predicted else domains.with_confidence_of_packing(network)
    network, is_predicted = packed or network, subunit.predicted or bool(packed)
    if subunit.domains:
        labels = _labels_of(subunit.domains, network)
    elif is_predicted:
        labels = domains.find_bodies(network, pae=pae, support=support)
    else:
        labels = np.zeros(len(network), dtype=int)
    measured = _measure(network, links)
    hinge_links = 0 if subunit.domains else _cut_at_hinges(network, labels, measured)
    labels = domains.with_linkers(network, labels)
    if is_predicted:
        trust = domains.contact_trust(network, pae=pae, support=support)
        as_given = domains.likelihood_as_given(network, labels, trust=trust, pae=pae)
    else:
        as_given = np.where(np.eye(labels.max() + 1), 1, _MEASURED_AS_GIVEN)
    bodies = (np.flatnonzero(labels == label) for label in range(len(as_given)))
    return Split(
        bodies=tuple(tuple(network.sites[k] for k in body) for body in bodies),
        as_given=_after_links(as_given, labels[measured.ends], measured.excess(network.ca)),
        hinge_links=hinge_links,
        by_user=bool(subunit.domains),
    )


def _labels_of(bodies: Sequence[Sequence[Site]], network: ContactNetwork) -> Ints:
    labels = np.full(len(network), domains.FLEXIBLE)
    for label, body in enumerate(bodies):
        labels[[network.index[site] for site in body]] = label
    return labels


def _measure(network: ContactNetwork, links: Sequence[Link]) -> Pairs:
    """Measure those of the links that lie in a structure."""
    ca = dict(zip(network.sites, network.ca, strict=True))
    found = [(shortest, link.max_distance) for link in links if (shortest := link.shortest(ca))]
    excess = [length - bound for (length, _), bound in found]
    return to_pairs(network, [pair for (_, pair), _ in found], excess)


def _cut_at_hinges(network: ContactNetwork, labels: Ints, links: Pairs) -> int:
    """Divide each body that links within it contradict in concert, and count those links.

    `labels` is changed in place.
    """
    count = 0
    for label in range(labels.max() + 1):
        members = np.flatnonzero(labels == label)
        inner = links.take((labels[links.ends] == label).all(axis=1))
        if (inner.excess(network.ca) > 0).sum() < _MIN_HINGE_LINKS:
            continue
        renumbered = Pairs(np.searchsorted(members, inner.ends), inner.bounds)
        for group in find_concerted(network.part(members), np.zeros_like(members), renumbered):
            moved = members[group.residues]
            # A later cut divides the body, old or new, that holds most of its part.
            is_parent = labels == np.bincount(labels[moved]).argmax()
            moved = moved[is_parent[moved]]
            is_domain = min(len(moved), is_parent.sum() - len(moved)) >= domains.MIN_BODY_RESIDUES
            if group.is_hinge and group.n_independent >= _MIN_HINGE_LINKS and is_domain:
                labels[moved] = labels.max() + 1
                count += len(group.links)
    return count


def _after_links(as_given: Floats, bodies: Ints, excess: Floats) -> Floats:
    """Lower the probability of each arrangement that the links between two bodies speak against.

    Args:
        as_given: (n_bodies, n_bodies) the probabilities without the links.
        bodies: (n_links, 2) the label at each end of each link.
        excess: (n_links,) how far each is past its bound, Å.
    """
    right, wrong = _VIOLATED_IF_RIGHT, _VIOLATED_IF_WRONG
    ratios = np.where(excess > 0, right / wrong, (1 - right) / (1 - wrong))
    across = (bodies != domains.FLEXIBLE).all(axis=1) & np.not_equal(*bodies.T)
    log_ratios = np.zeros_like(as_given)
    np.add.at(log_ratios, tuple(bodies[across].T), np.log(ratios[across]))
    weight = as_given * np.exp((log_ratios + log_ratios.T).clip(-20, 0))
    lowered: Floats = weight / (weight + 1 - as_given)
    return lowered.clip(np.minimum(as_given, _LEAST_LIKELY))
