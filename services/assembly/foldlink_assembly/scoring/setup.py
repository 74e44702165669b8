"""From subunits and links to a problem."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor

from foldlink.core.crosslinks import Link
from foldlink.core.progress import Progress
from foldlink_assembly.model.restraints import Restraint
from foldlink_assembly.model.subunits import Subunit, rigid_bodies, subunit_of_chains
from foldlink_assembly.scoring.contacts import Contacts
from foldlink_assembly.scoring.crosslinks import Crosslinks
from foldlink_assembly.scoring.interface import InterfaceScore
from foldlink_assembly.scoring.problem import Problem


def build_problem(
    subunits: Sequence[Subunit],
    links: Sequence[Link],
    restraints: Sequence[Restraint],
    score: InterfaceScore,
    progress: Progress,
    cores: Executor,
) -> Problem:
    """Make rigid bodies of the subunits, and restraints of the links that join two subunits."""
    bodies, subunit_of = rigid_bodies(subunits), subunit_of_chains(subunits)
    joining = sorted({canonical(link) for link in links if joins_subunits(link, subunit_of)})
    crosslinks = [link for link in joining if not link.contact]
    contacts = [link for link in joining if link.contact]
    from_links: list[Restraint] = []
    if crosslinks:
        from_links.append(Crosslinks.between(bodies, crosslinks))
    if contacts:
        from_links.append(Contacts.between(bodies, contacts))
    return Problem(
        bodies=bodies,
        restraints=[*from_links, *restraints],
        score=score,
        progress=progress,
        cores=cores,
    )


def joins_subunits(link: Link, subunit_of: Mapping[str, int]) -> bool:
    """Say whether any pair of a link is between two subunits."""
    return any(subunit_of[first.chain] != subunit_of[second.chain] for first, second in link.pairs)


def canonical(link: Link) -> Link:
    """Write a link in one way, so that the models do not depend on how a table lists it."""
    link = link.anchored()
    pairs = tuple(sorted((min(pair), max(pair)) for pair in link.pairs))
    return Link(pairs, link.max_distance, link.contact)
