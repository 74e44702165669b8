"""What assembly is asked for and what it answers, in the types that every layer shares."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import PlainSerializer, PlainValidator

from foldlink.core.crosslinks import ResidueId, Site, is_satisfied
from foldlink.core.effort import COMPLEX_MODELS, EFFORTS, Effort
from foldlink.core.em_map import EmMapFiles, EmMapFit
from foldlink.core.evidence import Evidence, TermSummary
from foldlink.core.motions import ShapeChange

if TYPE_CHECKING:
    import gemmi

SUSPECT_FROM = 0.3  # Probability of being false; chosen by cross-validation on simulated links.
# The doubt of a search that is too thin for its probabilities to be trusted.
SPARSE_SEARCH = "the search was too sparse to rule others out"
# The doubt of a ranking in which the crosslinks contradict every model.
NONE_FITS = "none of the models fits the crosslinks"
OTHER_POSE_RMSD = 10.0  # Å; CAPRI's limit for an acceptable pose.
_ABOUT_AS_MANY = 0.89  # The share of true links that rightly placed unbound subunits satisfy.


def is_alternative(satisfied: int, satisfied_by_best: int, rmsd_to_best: float) -> bool:
    """Say whether a pose lies far from the best (in Å), and satisfies about as many crosslinks."""
    return satisfied >= _ABOUT_AS_MANY * satisfied_by_best and rmsd_to_best > OTHER_POSE_RMSD


class Method(StrEnum):
    """Where poses come from."""

    DENSE = "dense"  # Every contact of the surfaces that the links allow.
    IMPROVISED = "improvised"  # IMPROVISeD's localization and registration alone.


class Minimize(StrEnum):
    """What may move in the last minimization, which removes clashes."""

    RIGID = "rigid"
    SIDE_CHAINS = "side-chains"
    MAIN_CHAIN = "main-chain"
    ANNEAL = "anneal"


class SymmetryKind(StrEnum):
    """A family of point groups, by its Schoenflies letter."""

    CYCLIC = "C"  # One ring of n copies.
    DIHEDRAL = "D"  # Two such rings, related by twofold axes at right angles to the rings' axis.


@dataclass(frozen=True, kw_only=True)
class Symmetry:
    """A point group, and the subunits that follow it. The default, C1, is no symmetry.

    Attributes:
        kind: Cyclic or dihedral.
        order: The n of Cn or Dn.
        subunits: The places, from 0, of the subunits that it applies to, with all their copies.
            The others are placed without it. Empty for all.
    """

    kind: SymmetryKind = SymmetryKind.CYCLIC
    order: int = 1
    subunits: tuple[int, ...] = ()

    @property
    def size(self) -> int:
        """The number of its rotations. Each subunit needs that many copies, or a multiple."""
        return self.order * (2 if self.kind is SymmetryKind.DIHEDRAL else 1)

    def applies_to(self, subunit: int) -> bool:
        """Say whether the subunit at a place follows the symmetry."""
        return self.size > 1 and (not self.subunits or subunit in self.subunits)

    def __str__(self) -> str:
        return f"{self.kind}{self.order}"


class SymmetryOption(NamedTuple):
    """The value of `--symmetry`: a point group, and any subunits that the user named for it."""

    group: Symmetry = Symmetry()
    names: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{','.join(self.names)}={self.group}".removeprefix("=")


class Cause(StrEnum):
    """Why a model violates several links that agree with each other."""

    MOVED_DOMAIN = "moved domain"  # One motion satisfies them, and keeps the other links.
    ANOTHER_STATE = "another state"  # A part also lies elsewhere, or the model has it wrong.
    ANOTHER_COPY = "another copy"  # They join a subunit to a copy of it that the model lacks.


@dataclass(frozen=True, kw_only=True)
class ImprovisedSettings:
    """How IMPROVISeD runs.

    The two thresholds are lenient, since even rightly placed unbound or predicted subunits overlap
    a little and violate some links.

    Attributes:
        iterations: The number of runs; None follows the effort.
        subset_size: Links that a run keeps between two subunits; None draws 6 to 8, as published.
        noise: The standard deviation that a run adds to each bound, Å.
        max_violated: A run that violates a larger share of the links is pruned.
        max_clashes: So is one with more clashes than this for each subunit after the first.
    """

    iterations: int | None = None
    subset_size: int | None = None
    noise: float = 2.0
    max_violated: float = 0.5
    max_clashes: int = 100


@dataclass(frozen=True, kw_only=True)
class AssemblySettings:
    """How to search for a complex.

    Attributes:
        method: Where poses come from.
        effort: How many are sampled.
        improvised: How IMPROVISeD runs.
        symmetry: The point group to impose, and on which subunits.
        minimize: What may move in the last minimization.
        rosetta: Whether Rosetta ranks the final models again.
        models: The most models to return.
        seed: The random seed.
        brief: Save time, as a screen does: leave out surface distances, and how far each link
            moves the pose.
    """

    method: Method = Method.DENSE
    effort: Effort = EFFORTS["standard"]
    improvised: ImprovisedSettings = field(default_factory=ImprovisedSettings)
    symmetry: Symmetry = field(default_factory=Symmetry)
    minimize: Minimize = Minimize.MAIN_CHAIN
    rosetta: bool = False
    models: int = COMPLEX_MODELS
    seed: int = 0
    brief: bool = False


class SitePair(NamedTuple):
    """Two residues of a model."""

    first: Site
    second: Site

    def __str__(self) -> str:
        return f"{self.first}–{self.second}"


def _pair_to_json(pair: SitePair) -> dict[str, dict[str, str]]:
    sites = ({"chain": site.chain, "residue": str(site.residue)} for site in pair)
    return dict(zip(SitePair._fields, sites, strict=True))


def _pair_from_json(written: Any) -> SitePair:
    match written:
        case {
            "first": {"chain": chain1, "residue": residue1},
            "second": {"chain": chain2, "residue": residue2},
        }:
            return SitePair(_site(chain1, residue1), _site(chain2, residue2))
    raise ValueError("expected two residues")


def _site(chain: str, residue: str) -> Site:
    if not (parts := re.fullmatch(r"(-?\d+)(.?)", str(residue))):
        raise ValueError(f"{residue!r} is not a residue number")
    return Site(chain, ResidueId(int(parts[1]), parts[2]))


# In result.json, as in the API, a residue is {"chain": "A", "residue": "65A"}.
_StoredPair = Annotated[SitePair, PlainValidator(_pair_from_json), PlainSerializer(_pair_to_json)]


@dataclass(frozen=True, kw_only=True)
class MeasuredLink:
    """A crosslink or a contact, as measured in a model.

    Attributes:
        file: The table that it came from; empty for a contact.
        line: Its line there, from 1; 0 for a contact.
        fate: What became of its row, in the words of a result's crosslinks.csv.
        max_distance: The bound on `distance`, with any `slack`, Å. This and the rest are None if
            the row does not map, or is not testable.
        distance: The straight distance between the Cα atoms of `pair`, Å.
        pair: The nearest of its candidates.
        between_subunits: Whether it takes two subunits to satisfy it.
        path_length: The solvent-accessible surface distance (SASD), Å. None if an end is buried.
        false_probability: After assembly, the probability that it is false, over all poses.
        suspect: Whether it is likely enough to be false to deserve a look.
        shift_if_dropped: The Cα RMSD by which the best pose moves without it, Å.
        shift_if_perturbed: The larger such move when its bound is 3 Å tighter or looser, Å.
        essential: A subunit could not be placed without it, so `shift_if_dropped` is None.
        tethered: It ends on a residue that the subunits lack. Where the model lacks it too, `pair`
            has its anchor instead.
        slack: By how much such anchors widen its bound, Å.
        violation_group: The number, from 1, of the violation group that it is in. Such a link is
            not suspect, and has no `false_probability`.
    """

    file: str = ""
    line: int = 0
    fate: str = ""
    max_distance: float | None = None
    distance: float | None = None
    pair: _StoredPair | None = None
    between_subunits: bool | None = None
    path_length: float | None = None
    false_probability: float | None = None
    suspect: bool = False
    shift_if_dropped: float | None = None
    shift_if_perturbed: float | None = None
    essential: bool = False
    tethered: bool = False
    slack: float = 0.0
    violation_group: int | None = None

    @property
    def satisfied(self) -> bool:
        """Whether it was measured, and lies within its bound."""
        if self.distance is None or self.max_distance is None:
            return False
        return is_satisfied(self.distance, self.max_distance)


@dataclass(frozen=True, kw_only=True)
class ViolationGroup:
    """Violated links that agree with each other, and so speak against the model, not the data.

    Attributes:
        cause: What explains them best: "moved domain", "another state" or "another copy".
        residues: The ranges that would have to lie elsewhere, such as "B:858-968". If no rigid
            motion explains the links, their own ends.
        chance: The probability that as many false links would agree as well.
    """

    cause: str
    residues: tuple[str, ...]
    chance: float


@dataclass(frozen=True, kw_only=True)
class Placement:
    """How well a subunit's place is determined, with the largest subunit held still.

    Attributes:
        chains: Its chains.
        precision: Its Cα RMSD from model 1 over the poses of that model's cluster, by their
            weights, Å. None if nearly all of that weight lies on one pose.
        spread: The same over all poses, Å.
        places: The shares of the poses' weight at its main places, against the sure part of
            model 1: first the place that it has there, and then the others, heaviest first.
    """

    chains: tuple[str, ...]
    precision: float | None = None
    spread: float
    places: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Density:
    """A localization density: where an uncertain subunit or domain may be, in model 1's frame.

    Attributes:
        path: Its MRC file in the result folder. A value is the probability that the part is there.
        chains: The part's chains.
        ranges: Its residues, such as "B:1-146".
        level: The contour that encloses 90% of the density.
    """

    path: str
    chains: tuple[str, ...]
    ranges: tuple[str, ...]
    level: float


@dataclass(frozen=True, kw_only=True)
class Interface:
    """Two chains of different subunits that touch in model 1.

    Attributes:
        chains: Their names.
        probability: The probability that they are rightly joined, with a DockQ of 0.23 or more.
    """

    chains: tuple[str, str]
    probability: float


@dataclass(frozen=True, kw_only=True)
class Suggestion:
    """Two reactive residues that are in reach in some models and not in others.

    Attributes:
        pair: The residues. With copies, any copy will do.
        distances: Their Cα distance in each model, Å.
    """

    pair: _StoredPair
    distances: tuple[float, ...]


@dataclass(frozen=True, kw_only=True)
class Assessment:
    """How well the data determine model 1.

    Attributes:
        confident: Whether its probability is 0.9 or more.
        doubts: If not, what has lowered that probability.
        placements: One for each placed subunit, in order.
        links: Each link that maps, once, as measured in model 1.
        suggestions: The further links that would best tell the models apart, best first.
        rivals: The number of alternative poses: clusters among the best ten or more that lie over
            10 Å away and satisfy about as many links.
        farthest_rival: The Cα RMSD of the farthest of those, Å.
        interfaces: One for each pair of chains of different subunits that touch in model 1.
        convergence: How well independent halves of the sampling agree, from 0 to 1.
        densities: One for each subunit or domain whose place is uncertain.
        violation_groups: The violated links that agree with each other, the clearest group first.
        terms: The evidence that weighed the models.
        em_map: What a map says of model 1, if one was given.
        shape_changes: One for each subunit that has moved in model 1. A job of one subunit always
            has one, moved or not.
    """

    confident: bool
    doubts: tuple[str, ...]
    placements: tuple[Placement, ...]
    links: tuple[MeasuredLink, ...]
    suggestions: tuple[Suggestion, ...]
    rivals: int
    farthest_rival: float
    interfaces: tuple[Interface, ...] = ()
    convergence: float | None = None
    densities: tuple[Density, ...] = ()
    violation_groups: tuple[ViolationGroup, ...] = ()
    terms: tuple[TermSummary, ...] = ()
    em_map: EmMapFit | None = None
    shape_changes: tuple[ShapeChange, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ComplexModel:
    """One model of a complex, which stands for a cluster of poses.

    Attributes:
        structure: All its chains, in a map's frame, or else with the first subunit as it was given.
        score: The negative logarithm of its probability; with Rosetta, its energy.
        probability: That it is right, with every subunit joined by an acceptable interface. For one
            subunit: that it lies within 4 Å (Cα RMSD) of the shape that the evidence came from.
        rmsd_to_best: Its Cα RMSD from model 1, over all but the largest subunit, superposed on
            the largest, Å.
        violated_links: Crosslinks between subunits that are longer than their bound.
        clashes: Pairs of heavy atoms in different subunits that are less than 2.5 Å apart.
        interface: The residues with a heavy atom within 5 Å of another subunit.
        source: The file that it came from, or the predictions whose interfaces it follows.
        evidence: What speaks for it.
        conformers: For each subunit, the name of the conformer that it uses.
    """

    structure: "gemmi.Structure"
    score: float
    probability: float
    rmsd_to_best: float
    violated_links: int
    clashes: int
    interface: tuple[Site, ...]
    conformers: tuple[str, ...] = ()
    source: str | None = None
    evidence: Evidence | None = None


@dataclass(frozen=True, kw_only=True)
class Assembly:
    """The answer of assembly.

    Attributes:
        models: Distinct models, best first.
        assessment: What the data say of the first.
        notices: What a person should know about the search.
        engine: What found and ranked the models.
        density_files: The MRC file of each of the assessment's densities.
        em_map_files: Any map, and the density that model 1 leaves unexplained.
        mean_evidence: Each term's log likelihood, as a weighted mean over the whole ensemble.
    """

    models: tuple[ComplexModel, ...]
    assessment: Assessment
    notices: tuple[str, ...]
    engine: str
    density_files: tuple[bytes, ...] = ()
    em_map_files: EmMapFiles | None = None
    mean_evidence: Mapping[str, float] = field(default_factory=dict)
