"""Crosslinks: as a table gives them, and as restraints between residues of a model."""

import itertools
import math
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal, NamedTuple, overload

from foldlink.core.arrays import Bools, Floats
from foldlink.core.polymer import tether_slack

CONTACT_BOUND = 10.0  # Å between the Cα atoms of residues that a user says are in contact
# How a table names proteins. By "file" they are "fixed/CHAIN" and "scanning/CHAIN", in the first
# and second input. By "order" they are A, B, ... By "segment", "not A" means any other chain.
# A table of "one" protein names none, and its rows call it ONE_PROTEIN.
Naming = Literal["name", "file", "order", "segment", "one"]
ONE_PROTEIN = "protein"


class ResidueId(NamedTuple):
    """A residue as its author numbered it.

    An unresolved residue for which the author left no number is named from a resolved one, with a
    signed count for its insertion code: 54+3 is the third residue after 54.
    """

    number: int
    insertion_code: str = ""

    def __str__(self) -> str:
        return f"{self.number}{self.insertion_code}"


@dataclass(frozen=True, slots=True)
class End:
    """A residue in a table's own names and numbers.

    Attributes:
        protein: The protein's name in the table.
        residue: Its position in that protein.
        letter: Its one-letter code if the table gives one, as in "K12".
        peptide: The bare sequence of the peptide that it is in, if the table gives one.

    Ends are equal if their proteins and positions are.
    """

    protein: str
    residue: ResidueId
    letter: str = field(default="", compare=False)
    peptide: str = field(default="", compare=False)


class RowKind(Enum):
    """What a row of a table reports."""

    LINK = auto()
    BETWEEN_COPIES = auto()  # Its peptides overlap, so they come from two molecules.
    LOOP = auto()  # Within one peptide.
    MONOLINK = auto()
    LINEAR = auto()  # A peptide without a reagent.
    REJECTED = auto()  # By the search engine's own threshold.


@dataclass(frozen=True, kw_only=True, slots=True)
class TableRow:
    """One record of a crosslink table, in the table's own names and numbers. Distances are in Å."""

    line: int
    file: str = ""  # The name of its table. It is set when a job's tables are pooled.
    kind: RowKind = RowKind.LINK
    # The candidates, of which one is the link. A monolink's two ends are the same.
    pairs: tuple[tuple[End, End], ...]
    linker: str = ""
    max_distance: float | None = None
    decoy: bool = False
    score: float | None = None
    fdr: float | None = None
    spectra: int = 1  # How many it stands for; 0 if an earlier table of the job has counted them.
    score_rank: float | None = None  # As in `Support`. It is set when a job's tables are pooled.
    states: tuple[str, ...] = ()  # The conditions that it was seen in. None stands for all.

    @property
    def candidates(self) -> frozenset[frozenset[End]]:
        """Its pairs without their order, which the rows of one link share."""
        return frozenset(map(frozenset, self.pairs))


@dataclass(frozen=True, kw_only=True)
class Table:
    """A crosslink table as it was read, before its proteins are matched to any input."""

    format: str
    rows: list[TableRow]
    naming: Naming = "name"
    lower_is_better: bool = False
    sequences: Mapping[str, str] = field(default_factory=dict)  # Of its proteins, if it holds them.
    notices: tuple[str, ...] = ()
    # For "score" or "fdr", why a number could not be read. It matters only to a filter.
    unreadable: Mapping[str, str] = field(default_factory=dict)
    # Its name among a job's tables, and the field that it arrived in. Pooling sets them.
    file: str = ""
    request_field: str = ""
    own_options: Mapping[str, Any] = field(default_factory=dict)  # Those given for it alone.

    def unique_pairs(self, *kinds: RowKind) -> set[frozenset[frozenset[End]]]:
        """Return the distinct sets of candidates among the rows of some kinds, without decoys."""
        rows = (row for row in self.rows if row.kind in kinds and not row.decoy)
        return {row.candidates for row in rows}


class Site(NamedTuple):
    """A residue of a model."""

    chain: str
    residue: ResidueId

    def __str__(self) -> str:
        return f"{self.chain}:{self.residue}"


class Anchor(NamedTuple):
    """A resolved residue that holds an unresolved one of its chain.

    Attributes:
        site: The resolved residue.
        separation: How many residues apart the two are; 1 for neighbours.
    """

    site: Site
    separation: int


class Tether(NamedTuple):
    """A residue of a missing loop or tail, which has no coordinates.

    Attributes:
        site: The residue.
        anchors: The nearest resolved residue on each side, the nearer first. A tail has one.
    """

    site: Site
    anchors: tuple[Anchor, ...]


@overload
def is_satisfied(distance: float, max_distance: float) -> bool: ...
@overload
def is_satisfied(distance: Floats, max_distance: Floats | float) -> Bools: ...
def is_satisfied(distance: Floats | float, max_distance: Floats | float) -> Bools | bool:
    """Decide whether links are satisfied. Linkers bend, so a short distance is no violation.

    Args:
        distance: (...) Cα–Cα distances, Å. NaN, for a link that cannot be measured, is violated.
        max_distance: Their upper bounds, Å, in a shape that broadcasts to theirs.

    Returns:
        (...) whether each link is satisfied.
    """
    return distance <= max_distance


class Span(NamedTuple):
    """One candidate of a link, as measured in a model.

    Attributes:
        pair: The residues that are measured. An anchor stands for an end that the model lacks.
        ends: The candidate's own residues.
        distance: Between the Cα atoms of `pair`, Å.
        slack: What those anchors add to the link's bound, Å.
        bound: The link's bound with that slack, Å.
    """

    pair: tuple[Site, Site]
    ends: tuple[Site, Site]
    distance: float
    slack: float
    bound: float

    @property
    def satisfied(self) -> bool:
        return is_satisfied(self.distance, self.bound)


class Support(NamedTuple):
    """How well a link was identified, over all the rows that report it, in any table.

    Attributes:
        score_rank: The share of its table's links that score worse, from 0 to 1, with ties counted
            as half. None if the table has no scores.
        fdr: The lowest false discovery rate of its rows, from 0 to 1; None if none gives one.
        spectra: How many spectra showed it. A row that gives no count is one.
    """

    score_rank: float | None = None
    fdr: float | None = None
    spectra: int = 1


class Link(NamedTuple):
    """A restraint that is satisfied if any one of its pairs of residues is within the bound.

    Attributes:
        pairs: The candidates.
        max_distance: The bound between Cα atoms, Å.
        contact: Whether it is a contact that the user asks for, and not a measurement.
        file: The table that it came from, in the links of `Plan.restraints`. A contact has none.
        line: Its line there.
        tethers: One for each site of the pairs that the subunits have no coordinates for.
        reagent: The name of its reagent, as in `REAGENTS`; empty if that is not known.
        support: How well it was identified.
    """

    pairs: tuple[tuple[Site, Site], ...]
    max_distance: float
    contact: bool = False
    file: str = ""
    line: int = 0
    tethers: tuple[Tether, ...] = ()
    reagent: str = ""
    support: Support = Support()

    def measure(self, ca: Mapping[Site, Floats]) -> Span | None:
        """Measure the candidate that comes nearest to satisfying the link in a model.

        An end that the model lacks is measured from its nearer anchor, or from the farther one if
        only that shows a violation.

        Args:
            ca: The (3,) position of each residue's Cα atom, Å.

        Returns:
            None if the model has no candidate.
        """
        holders = {site: [(site, 0.0)] for pair in self.pairs for site in pair if site in ca}
        for site, anchors in self.tethers:
            holders.setdefault(
                site, [(a.site, tether_slack(a.separation)) for a in anchors if a.site in ca]
            )
        spans = []
        for ends in self.pairs:
            ways = [
                Span((a, b), ends, math.dist(ca[a], ca[b]), x + y, self.max_distance + (x + y))
                for (a, x), (b, y) in itertools.product(*(holders.get(end, ()) for end in ends))
            ]
            spans += [way for way in ways if not way.satisfied][:1] or ways[:1]
        if not spans:
            return None
        best = min(spans, key=lambda span: span.distance - span.slack)
        # With cyclic symmetry several pairs tie, but for the rounding of coordinates in a file.
        ties = (s for s in spans if s.slack == best.slack and s.distance < best.distance + 0.01)
        return min(ties)._replace(distance=best.distance)

    def shortest(self, ca: Mapping[Site, Floats]) -> tuple[float, tuple[Site, Site]] | None:
        """Return the least length in Å that the link can have in a model, and the measured pair.

        It is the distance less any slack, to be scored against `max_distance`. Show a person the
        figures of `measure` instead.
        """
        span = self.measure(ca)
        return (max(span.distance - span.slack, 0.0), span.pair) if span else None

    def length(self, ca: Mapping[Site, Floats]) -> float | None:
        """Return the distance that `shortest` gives."""
        return found[0] if (found := self.shortest(ca)) else None

    def is_satisfied(self, ca: Mapping[Site, Floats]) -> bool:
        """Say whether a model has a pair within the bound."""
        return (span := self.measure(ca)) is not None and span.satisfied

    def joins(self, subunit_of: Mapping[str, object]) -> bool:
        """Say whether any of its pairs is between two subunits, given that of each chain."""
        return any(subunit_of[a.chain] != subunit_of[b.chain] for a, b in self.pairs)

    def among(self, chains: Container[str]) -> "Link | None":
        """Keep the pairs that lie in some chains. None if there are none."""
        pairs = tuple(pair for pair in self.pairs if all(site.chain in chains for site in pair))
        sites = set(itertools.chain(*pairs))
        tethers = tuple(tether for tether in self.tethers if tether.site in sites)
        return self._replace(pairs=pairs, tethers=tethers) if pairs else None

    def anchors(self) -> list[tuple[Anchor, Anchor]]:
        """Return each candidate's nearer anchors. A resolved residue is its own, 0 away."""
        nearest = {site: Anchor(site, 0) for pair in self.pairs for site in pair}
        nearest |= {site: anchors[0] for site, anchors in self.tethers}
        return [(nearest[first], nearest[second]) for first, second in self.pairs]

    def anchored(self) -> "Link":
        """Return the link between resolved residues that every model satisfying this one does.

        Each tethered site becomes its nearer anchor, and the bound grows by the most slack that
        any pair has. A link without tethers is unchanged.
        """
        if not self.tethers:
            return self
        ends = self.anchors()
        slack = max(tether_slack(a.separation) + tether_slack(b.separation) for a, b in ends)
        pairs = tuple(dict.fromkeys((a.site, b.site) for a, b in ends))
        return self._replace(pairs=pairs, max_distance=self.max_distance + slack, tethers=())

    def is_between_subunits(self, ca: Mapping[Site, Floats], subunit_of: Mapping[str, int]) -> bool:
        """Decide whether it takes two subunits to satisfy the link.

        A link between residues of one protein can also join two copies of it. If one copy satisfies
        it alone, it says nothing about their interface, and counts as within a subunit.

        Args:
            ca: The (3,) position of each residue's Cα atom, Å.
            subunit_of: For each chain's name, a number that the chains of one subunit share.
        """
        within = tuple((a, b) for a, b in self.pairs if subunit_of[a.chain] == subunit_of[b.chain])
        return len(within) < len(self.pairs) and not self._replace(pairs=within).is_satisfied(ca)
