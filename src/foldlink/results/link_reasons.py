"""What the verdict says of single links: which agree, which may be false, and which decide."""

from collections.abc import Iterable, Iterator, Sequence

from foldlink.core.assembly import OTHER_POSE_RMSD, Assessment, MeasuredLink
from foldlink.results.links import ModelLink, describe_violation_groups, name_row
from foldlink.results.parts import name_subunits
from foldlink.results.protein_names import ProteinNames
from foldlink.results.records import SubunitSummary
from foldlink.results.result_data import ResultData

MAY_BE_FALSE = "may be false"
_CLEAR_LEAD = 0.2  # With less of the probability, any small change puts another pose first.
_MAX_NAMED_LINKS = 5


class LinkNames:
    """Names links as the report's table does: by their own residues, and never by their anchors."""

    def __init__(self, result: ResultData, links: Iterable[ModelLink], *, pooled: bool) -> None:
        """Take the `links` as measured in model 1, and whether they are from several tables."""
        self._proteins, self._pooled = ProteinNames(result.subunits), pooled
        self._ends = {(found.link.file, found.link.line): found.ends for found in links}

    def one(self, link: MeasuredLink) -> str:
        """Return a name such as "HBA 127 (A) – HBB 132 (B) on line 5"."""
        row = name_row(link.file, link.line, pooled=self._pooled)
        ends = self._ends.get((link.file, link.line), link.pair)
        return f"{self._proteins.pair(ends)} on {row}" if ends else row

    def some(self, links: Sequence[MeasuredLink]) -> str:
        """Name the first few, and count the others."""
        named = "; ".join(
            self.one(link) + " (tethered)" * link.tethered for link in links[:_MAX_NAMED_LINKS]
        )
        more = len(links) - _MAX_NAMED_LINKS
        return f"{named} and {more} more" if more > 0 else named


def name_group(number: int | None) -> str:
    """Name a group of violations."""
    return f"group {number}"


def judge_links(result: ResultData, assessment: Assessment, names: LinkNames) -> Iterator[str]:
    """Yield a sentence on each kind of link that deserves a look."""
    crosslinks = [link for link in assessment.links if link.line]
    yield from describe_violation_groups(
        assessment.violation_groups,
        crosslinks,
        lambda members: f"{name_group(members[0].violation_group)}, with {names.some(members)}",
        ProteinNames(result.subunits),
    )
    if suspect := [link for link in crosslinks if link.suspect]:
        yield f"Judged over all likely poses, these {MAY_BE_FALSE}: {names.some(suspect)}."
    between = [link for link in crosslinks if link.between_subunits]
    # A map holds a subunit too.
    if essential := [link for link in between if link.essential and not assessment.em_map]:
        hanging = {unit.chains for link in essential for unit in _held_by(link, result, assessment)}
        units = [unit for unit in result.subunits if unit.chains in hanging]
        subject = (
            f"Subunits {name_subunits(result, units)} hang"
            if len(units) > 1
            else f"Subunit {name_subunits(result, units)} hangs"
            if units
            else "A domain hangs"
        )
        each = " each" * (len(essential) > 1)
        yield f"{subject} on one link alone{each}: {names.some(essential)}."
    decisive = [link for link in between if (link.shift_if_dropped or 0.0) > OTHER_POSE_RMSD]
    if decisive and (result.models[0].probability or 0.0) >= _CLEAR_LEAD:
        yield f"Another pose would come first without any one of: {names.some(decisive)}."


def _held_by(
    link: MeasuredLink, result: ResultData, assessment: Assessment
) -> list[SubunitSummary]:
    """List the subunits of the smaller side that only this link joins to the other, if any."""
    from scipy.cluster.hierarchy import DisjointSet  # Slow to import.

    owner = {chain: k for k, unit in enumerate(result.subunits) for chain in unit.chains}
    groups = DisjointSet(owner.values())
    for other in assessment.links:
        if other.pair and other is not link:
            groups.merge(*(owner[site.chain] for site in other.pair))
    sides = {frozenset(groups.subset(owner[site.chain])) for site in link.pair or ()}
    if len(sides) < 2:
        return []
    smaller = min(
        sides, key=lambda side: (sum(result.subunits[k].residues for k in side), -min(side))
    )
    return [result.subunits[k] for k in smaller]
