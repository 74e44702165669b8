"""The answer of `score`: crosslinks and a map against one structure."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from foldlink.core.assembly import MeasuredLink, ViolationGroup
from foldlink.core.em_map import EmMapFit, Hand
from foldlink.crosslinks.mapping import Fate
from foldlink.results.links import LinkCounts, count_links, describe_violation_groups, name_row
from foldlink.results.protein_names import ProteinNames
from foldlink.results.wording.em_map import describe_map_fit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class Score:
    """How one structure fits crosslinks and a map. Each chain counts as a subunit.

    Attributes:
        chains: The structure's protein chains.
        crosslinks: Every row of the tables, in order, with its fate and any distances.
        violation_groups: The violated links that agree with each other, the clearest group first.
        em_map: What a map says of the structure, after that was fitted into it as one rigid body.
        into_map: The 12 numbers, row by row, of the (3, 4) matrix that lays the structure there: a
            rotation, and then a shift in Å. For a mirrored map, the frame is that of the
            em_map/map.mrc that `rank` writes.
        notices: What a person should know about the inputs.
    """

    chains: tuple[str, ...]
    crosslinks: tuple[MeasuredLink, ...] = ()
    violation_groups: tuple[ViolationGroup, ...] = ()
    em_map: EmMapFit | None = None
    into_map: tuple[float, ...] = ()
    notices: tuple[str, ...] = ()

    @property
    def links(self) -> list[MeasuredLink]:
        """The distinct links that were measured."""
        return [row for row in self.crosslinks if row.pair and row.fate != Fate.DUPLICATE]

    @property
    def counts(self) -> LinkCounts:
        """`met_links`, `measured_links`, `met_inner_links` and `inner_links`, as a model has."""
        return count_links(self.links, is_complex=len(self.chains) > 1)

    @property
    def verdict(self) -> tuple[str, ...]:
        """The sentences that the command ends with."""
        return (*(_judge_links(self) if self.crosslinks else ()), *_judge_map(self))

    def link_table(self) -> "pd.DataFrame":
        """Return a row for each of `crosslinks`. Distances are in Å."""
        import pandas as pd

        ends = "chain1", "site1", "chain2", "site2"
        figures = "max_distance", "distance", "path_length", "between_subunits", "violation_group"
        rows = [
            {name: getattr(row, name) for name in ("file", "line", "fate", "tethered", *figures)}
            | dict(zip(ends, (str(part) for site in row.pair or () for part in site), strict=False))
            | {"satisfied": row.satisfied if row.pair else None}
            for row in self.crosslinks
        ]
        columns = ["file", "line", "fate", *ends, *figures, "tethered", "satisfied"]
        types = dict.fromkeys(["between_subunits", "satisfied"], "boolean")
        return pd.DataFrame(rows, columns=columns).astype(types | {"violation_group": "Int64"})


def _judge_links(score: Score) -> Iterator[str]:
    yield from _count(score)
    if untestable := [row for row in score.crosslinks if row.fate == Fate.UNTESTABLE]:
        pooled = len({row.file for row in score.crosslinks}) > 1
        lines = ", ".join(name_row(row.file, row.line, pooled=pooled) for row in untestable)
        yield f"Not testable, and not counted: {lines}."
    yield from describe_violation_groups(
        score.violation_groups,
        score.links,
        lambda members: f"group {members[0].violation_group} in the table",
        ProteinNames(()),
    )


def _judge_map(score: Score) -> Iterator[str]:
    if fit := score.em_map:
        yield from describe_map_fit(fit, ProteinNames(()))
        mirrored = " and the mirrored map" * (fit.hand is Hand.MIRRORED)
        yield f"`foldlink rank` of this one file writes the fitted model{mirrored}, with a report."


def _count(score: Score) -> Iterator[str]:
    counts = score.counts
    if len(score.chains) == 1:
        yield f"{counts.met_links} of {counts.measured_links} crosslinks are within their bound."
        return
    if counts.measured_links:
        yield f"Between chains, {counts.met_links} of {counts.measured_links} are satisfied."
    else:
        yield "No crosslink takes two chains to satisfy, so none tests this complex's interfaces."
    if counts.measured_links and len(score.chains) > 2:
        yield from _count_by_interface(score)
    if counts.inner_links:
        yield (
            f"Within chains, {counts.met_inner_links} of {counts.inner_links} are satisfied; "
            "those say nothing of how the chains join."
        )


def _count_by_interface(score: Score) -> Iterator[str]:
    """Count each pair of chains alone, since one well-linked pair can hide an untested one."""
    satisfied: dict[tuple[str, ...], list[bool]] = defaultdict(list)
    for link in score.links:
        if link.between_subunits and link.pair:
            satisfied[tuple(sorted({site.chain for site in link.pair}))].append(link.satisfied)
    for pair, flags in sorted(satisfied.items()):
        # A link of a protein to itself that is violated everywhere may be nearest within a copy.
        name = "–".join(pair) if len(pair) > 1 else f"{pair[0]} or its copies"
        yield f"  {name}: {sum(flags)} of {len(flags)}"
    joined = {chain for pair in satisfied if len(pair) > 1 for chain in pair}
    if untested := [chain for chain in score.chains if chain not in joined]:
        yield f"  No crosslink is measured between {', '.join(untested)} and another chain."
