"""Blaming the model before the data: violated links that agree with each other are not false."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import gemmi
import numpy as np

from foldlink.core.assembly import Assessment, MeasuredLink, ViolationGroup
from foldlink.core.splits import format_ranges
from foldlink.molecule.concerted import MIN_GROUP_LINKS, find_concerted, to_pairs
from foldlink.molecule.contact_network import ContactNetwork


class GroupedLinks(NamedTuple):
    """Measured links, and the groups that their `violation_group` counts from 1."""

    links: tuple[MeasuredLink, ...]
    groups: tuple[ViolationGroup, ...]


def group_violations(
    structure: gemmi.Structure, measured: Sequence[MeasuredLink], subunit_of: Mapping[str, int]
) -> GroupedLinks:
    """Find the violations that agree beyond chance, and stop calling those links suspect or false.

    Args:
        structure: The finished model.
        measured: Its crosslinks.
        subunit_of: For each chain's name, a number that the chains of one subunit share.
    """
    if sum(not link.satisfied for link in measured) < MIN_GROUP_LINKS:
        return GroupedLinks(tuple(measured), ())
    network = ContactNetwork.of(structure)
    subunits = np.array([subunit_of[site.chain] for site in network.sites])
    pairs = to_pairs(
        network,
        [link.pair for link in measured if link.pair],
        [(link.distance or 0.0) - (link.max_distance or 0.0) for link in measured],
    )
    links, groups = list(measured), []
    for number, found in enumerate(find_concerted(network, subunits, pairs), start=1):
        for row in found.links:
            links[row] = replace(
                links[row], violation_group=number, suspect=False, false_probability=None
            )
        residues = format_ranges((network.sites[k] for k in found.residues), network.sites)
        groups.append(
            ViolationGroup(cause=found.cause.value, residues=residues, chance=found.chance)
        )
    return GroupedLinks(tuple(links), tuple(groups))


def with_violation_groups(
    assessment: Assessment, structure: gemmi.Structure, subunit_of: Mapping[str, int]
) -> Assessment:
    """Apply `group_violations` to a model's assessment. Contacts have no line, and take no part."""
    crosslinks = [link for link in assessment.links if link.line]
    grouped, groups = group_violations(structure, crosslinks, subunit_of)
    in_turn = iter(grouped)
    links = tuple(next(in_turn) if link.line else link for link in assessment.links)
    return replace(assessment, links=links, violation_groups=groups)
