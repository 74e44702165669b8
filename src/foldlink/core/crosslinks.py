"""Crosslinks: as a table gives them, and as restraints between residues of a model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple, overload

from foldlink.core.arrays import Bools, Floats
from foldlink.core.polymer import tether_slack

CONTACT_BOUND = 10.0  # Å between the Cα atoms of residues that a user says are in contact
# How a table names proteins. By "file" they are "fixed/CHAIN" and "scanning/CHAIN", in the first
# and second input. By "order" they are A, B, ... By "segment", "not A" means any other chain.
Naming = Literal["name", "file", "order", "segment"]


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

    def unique_pairs(self, *kinds: RowKind) -> set[frozenset[frozenset[End]]]:
        """Return the distinct sets of candidates among the rows of some kinds, without decoys."""
        rows = (row for row in self.rows if row.kind in kinds and not row.decoy)
        return {frozenset(map(frozenset, row.pairs)) for row in rows}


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


class Link(NamedTuple):
    """A restraint that is satisfied if any one of its pairs of residues is within the bound.

    Attributes:
        pairs: The candidates.
        max_distance: The bound between Cα atoms, Å.
        contact: Whether it is a contact that the user asks for, and not a measurement.
        file: The table that it came from, in the links of `Plan.restraints`. A contact has none.
        line: Its line there.
        tethers: One for each site of the pairs that the subunits have no coordinates for.
    """

    pairs: tuple[tuple[Site, Site], ...]
    max_distance: float
    contact: bool = False
    file: str = ""
    line: int = 0
    tethers: tuple[Tether, ...] = ()

    def shortest(self, ca: Mapping[Site, Floats]) -> tuple[float, tuple[Site, Site]] | None:
        """Measure the link in a model.

        A tethered site that the model lacks is taken to be as near as its anchors allow: the
        distance is the largest of those from an anchor, less that anchor's slack.

        Args:
            ca: The (3,) position of each residue's Cα atom, Å.

        Returns:
            The least distance in Å and its pair, in which a site that the model lacks is replaced
            by its nearer anchor. None if the model has no pair.
        """
        holders = {site: [(site, 0.0)] for pair in self.pairs for site in pair if site in ca}
        for site, anchors in self.tethers:
            holders.setdefault(
                site, [(a.site, tether_slack(a.separation)) for a in anchors if a.site in ca]
            )
        lengths = []
        for first, second in self.pairs:
            if (ones := holders.get(first)) and (others := holders.get(second)):
                gaps = (math.dist(ca[a], ca[b]) - x - y for a, x in ones for b, y in others)
                lengths.append((max(0.0, *gaps), (ones[0][0], others[0][0])))
        # With cyclic symmetry several pairs tie, but for the rounding of coordinates in a file.
        least = min((length for length, _ in lengths), default=0.0)
        ties = [pair for length, pair in lengths if length < least + 0.01]
        return (least, min(ties)) if ties else None

    def nearest_pair(self, ca: Mapping[Site, Floats]) -> tuple[Site, Site] | None:
        """Return the candidate that `shortest` measures, with its own sites, not anchors."""
        if (shortest := self.shortest(ca)) is None:
            return None
        alone = ((self._replace(pairs=(pair,)).shortest(ca), pair) for pair in self.pairs)
        ties = [(found[0], pair) for found, pair in alone if found and found[1] == shortest[1]]
        return min(ties)[1]

    def length(self, ca: Mapping[Site, Floats]) -> float | None:
        """Return the distance that `shortest` gives."""
        return found[0] if (found := self.shortest(ca)) else None

    def is_satisfied(self, ca: Mapping[Site, Floats]) -> bool:
        """Say whether a model has a pair within the bound."""
        return (length := self.length(ca)) is not None and is_satisfied(length, self.max_distance)

    def joins(self, subunit_of: Mapping[str, object]) -> bool:
        """Say whether any of its pairs is between two subunits, given that of each chain."""
        return any(subunit_of[a.chain] != subunit_of[b.chain] for a, b in self.pairs)

    def anchored(self) -> "Link":
        """Return the link between resolved residues that every model satisfying this one does.

        Each tethered site becomes its nearer anchor, and the bound grows by the most slack that
        any pair has. A link without tethers is unchanged.
        """
        if not self.tethers:
            return self
        nearest = {site: Anchor(site, 0) for pair in self.pairs for site in pair}
        nearest |= {site: anchors[0] for site, anchors in self.tethers}
        ends = [(nearest[first], nearest[second]) for first, second in self.pairs]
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
