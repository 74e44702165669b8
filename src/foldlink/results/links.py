"""Crosslinks as measured in a model. Those between and within subunits are counted apart."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Cause, MeasuredLink, ViolationGroup
from foldlink.core.crosslinks import Link, Site, is_satisfied
from foldlink.results.protein_names import ProteinNames

_MEANINGS = {
    Cause.MOVED_DOMAIN: "a moved domain: one motion of {} would satisfy them",
    Cause.ANOTHER_STATE: "another state, or a fault of the model, in which {} lie elsewhere",
    Cause.ANOTHER_COPY: "another copy of {}, which the model lacks",
}


class ModelLink(NamedTuple):
    """A distinct crosslink, or a contact, in one model.

    Attributes:
        link: The restraint, with its table and line.
        first: One residue of its nearest candidate pair, or its anchor if the model lacks it.
        second: The other.
        ends: The two residues themselves.
        distance: Between the Cα atoms of `first` and `second`, Å.
        bound: The link's bound, widened by the slack of any anchor, Å.
        between_subunits: Whether it takes two subunits to satisfy it.
    """

    link: Link
    first: Site
    second: Site
    ends: tuple[Site, Site]
    distance: float
    bound: float
    between_subunits: bool

    @property
    def satisfied(self) -> bool:
        return is_satisfied(self.distance, self.bound)

    @property
    def is_anchored(self) -> bool:
        """Whether it is measured from an anchor, since the model lacks one of its ends."""
        return self.ends != (self.first, self.second)


class LinkCounts(NamedTuple):
    """The four counts of links that a `Model` has, under the same names."""

    met_links: int
    measured_links: int
    met_inner_links: int
    inner_links: int


def measure_links(
    links: Iterable[Link], ca: Mapping[Site, Floats], subunit_of: Mapping[str, int]
) -> list[ModelLink]:
    """Measure links in a model.

    Args:
        links: The restraints. One that has no pair of residues in the model is left out.
        ca: The (3,) position of each residue's Cα atom, Å.
        subunit_of: For each chain's name, a number that the chains of one subunit share.
    """
    measured = []
    for link in links:
        if span := link.measure(ca):
            between = link.is_between_subunits(ca, subunit_of)
            measured.append(
                ModelLink(link, *span.pair, span.ends, span.distance, span.bound, between)
            )
    return measured


def count_links(links: Sequence[ModelLink | MeasuredLink], *, is_complex: bool) -> LinkCounts:
    """Count the links that test a model, and apart from them those within a complex's subunits."""
    testing = [link.satisfied for link in links if link.between_subunits or not is_complex]
    inner = [link.satisfied for link in links if is_complex and not link.between_subunits]
    return LinkCounts(sum(testing), len(testing), sum(inner), len(inner))


def most_telling(links: Sequence[ModelLink], limit: int) -> list[ModelLink]:
    """Choose up to `limit` links to show, in their given order.

    Those between subunits are kept first, and then violated ones, so that leaving links out never
    makes a model look better than it is.
    """
    ranked = sorted(
        range(len(links)), key=lambda k: (not links[k].between_subunits, links[k].satisfied)
    )
    return [links[k] for k in sorted(ranked[:limit])]


def name_row(file: str, line: int, *, pooled: bool) -> str:
    """Return "line 5", or "b.csv line 5" if several tables are pooled."""
    return f"{file} line {line}" if pooled else f"line {line}"


def describe_violation_groups(
    groups: Sequence[ViolationGroup],
    links: Sequence[MeasuredLink],
    name: Callable[[Sequence[MeasuredLink]], str],
    names: ProteinNames,
) -> Iterator[str]:
    """Say of each group what it suggests, and which of the links are in it, listed by `name`."""
    for number, group in enumerate(groups, start=1):
        members = [link for link in links if link.violation_group == number]
        residues = names.part(group.residues)
        yield (
            f"{len(members)} violated links agree with each other, and are probably true: "
            f"{name(members)}. They suggest {_MEANINGS[Cause(group.cause)].format(residues)}."
        )
