"""Each subunit's rigid bodies: from the user, from its confidence, or from links within it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldlink.core.arrays import Floats, Ints
from foldlink.core.crosslinks import Link, Site
from foldlink.core.splits import Split
from foldlink.molecule import domains
from foldlink.molecule.contact_network import ContactNetwork
from foldlink.molecule.subunits import Subunit

_MEASURED_AS_GIVEN = 0.5  # For bodies that the user has cut from a measured structure.
# How often a link between two bodies is violated in their given arrangement, if that is right (the
# link is false, or the bodies breathe), and if it is wrong.
_VIOLATED_IF_RIGHT, _VIOLATED_IF_WRONG = 0.1, 0.6
_LEAST_LIKELY = 0.01


def with_splits(subunits: Sequence[Subunit], links: Sequence[Link]) -> list[Subunit]:
    """Set `Subunit.split` of every structure that the user does not keep whole.

    Args:
        subunits: A job's subunits, each followed by its copies.
        links: The links that can only lie within one subunit.
    """
    changed: list[Subunit] = []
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


def split_subunit(subunit: Subunit, links: Sequence[Link], maps: Floats | None = None) -> Split:
    """Divide one subunit.

    Args:
        subunit: It has conformers, of which the first is divided.
        links: Links that can only lie within one subunit, this or another.
        maps: For a chain that Foldlink folded, its predicted distances, as from `Geometry.maps`.
    """
    network, pae = ContactNetwork.of(subunit.conformers[0].structure), subunit.conformers[0].pae
    support = None if maps is None else domains.support_of_contacts(network, maps)
    if subunit.domains:
        labels = _labels_of(subunit.domains, network)
    elif subunit.predicted:
        labels = domains.find_bodies(network, pae=pae, support=support)
    else:
        labels = np.zeros(len(network), dtype=int)
    labels = domains.with_linkers(network, labels)
    if subunit.predicted:
        trust = domains.contact_trust(network, pae=pae, support=support)
        as_given = domains.likelihood_as_given(network, labels, trust=trust, pae=pae)
    else:
        as_given = np.where(np.eye(labels.max() + 1), 1, _MEASURED_AS_GIVEN)
    bodies = (np.flatnonzero(labels == label) for label in range(len(as_given)))
    return Split(
        bodies=tuple(tuple(network.sites[k] for k in body) for body in bodies),
        as_given=_after_links(as_given, network, labels, links),
    )


def _labels_of(bodies: Sequence[Sequence[Site]], network: ContactNetwork) -> Ints:
    labels = np.full(len(network), domains.FLEXIBLE)
    for label, body in enumerate(bodies):
        labels[[network.index[site] for site in body]] = label
    return labels


def _after_links(
    as_given: Floats, network: ContactNetwork, labels: Ints, links: Sequence[Link]
) -> Floats:
    """Lower the probability of each arrangement that the links between two bodies speak against."""
    ca = dict(zip(network.sites, network.ca, strict=True))
    log_ratios = np.zeros_like(as_given)
    for link in links:
        if shortest := link.shortest(ca):
            first, second = (labels[network.index[site]] for site in shortest[1])
            if first != second and domains.FLEXIBLE not in (first, second):
                right, wrong = _VIOLATED_IF_RIGHT, _VIOLATED_IF_WRONG
                ratio = (1 - right) / (1 - wrong) if link.is_satisfied(ca) else right / wrong
                log_ratios[[first, second], [second, first]] += np.log(ratio)
    weight = as_given * np.exp(log_ratios.clip(-20, 0))
    return np.maximum(weight / (weight + 1 - as_given), np.minimum(as_given, _LEAST_LIKELY))
