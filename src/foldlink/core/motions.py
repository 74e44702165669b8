"""How a subunit of model 1 differs from its given structure, and on what evidence."""

from dataclasses import dataclass

STRAIN_TERM = "strain"  # The name of the term that says what a motion costs.


@dataclass(frozen=True, kw_only=True)
class DemandingLink:
    """A crosslink that the given structure violates, and that a motion brings within reach.

    Attributes:
        file: The table that it came from.
        line: Its line there, from 1.
        ends: Its two residues, such as "A:44".
        given_distance: Between their Cα atoms in the given structure, Å.
        distance: The same in model 1, Å. It may still be a little over the bound.
    """

    file: str
    line: int
    ends: tuple[str, str]
    given_distance: float
    distance: float


@dataclass(frozen=True, kw_only=True)
class Motion:
    """Residues that have moved as one, against the part of their subunit that is held still.

    Attributes:
        residues: Their ranges, such as "A:5-120". They may be in several chains.
        shift: Their Cα RMSD from where they were given, Å.
        angle: By how much they have turned, degrees.
        hinges: The ranges about which they turned, where a chain enters or leaves them. Empty for
            a whole chain.
        links: The crosslinks that demand it, the most violated first. None may, if it carries
            another part, or if an interface has moved it.
        by_map: Whether a map demands it.
        precision: Their Cα RMSD from model 1 over all the places that the evidence allows, Å.
            None if those were not sampled.
    """

    residues: tuple[str, ...]
    shift: float
    angle: float
    hinges: tuple[str, ...]
    links: tuple[DemandingLink, ...] = ()
    by_map: bool = False
    precision: float | None = None


@dataclass(frozen=True, kw_only=True)
class ShapeChange:
    """What the evidence says of one subunit's shape.

    With no motion and no bend, model 1 has the subunit as it was given. That explains the data if
    the links that it violates are as few as false links usually are (`explained`).

    Attributes:
        chains: Its chains.
        probability: That its shape differs from the given one, by the evidence.
        rmsd: The Cα RMSD between the given structure and model 1, superposed as wholes, Å.
        motions: The parts that have moved, the farthest first.
        still: The ranges of the part that is held still, on which to superpose the two.
        bend: The Cα RMSD by which a map has bent it along soft modes, beside its motions, Å.
        links: The number of crosslinks within it.
        violated_as_given: How many of those the given structure violates.
        violated: How many model 1 violates.
        explained: Whether false links can account for the latter.
    """

    chains: tuple[str, ...]
    probability: float
    rmsd: float = 0.0
    motions: tuple[Motion, ...] = ()
    still: tuple[str, ...] = ()
    bend: float = 0.0
    links: int = 0
    violated_as_given: int = 0
    violated: int = 0
    explained: bool = True

    @property
    def has_moved(self) -> bool:
        """Whether model 1 differs from the given structure."""
        return bool(self.motions or self.bend)
