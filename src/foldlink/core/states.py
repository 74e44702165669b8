"""The several states that one job can give a protein or a complex, and how they differ."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from foldlink.core.assembly import Assembly

STATES_FOLDER = "states"  # In a result folder. Each state is a result folder in it.
MAX_STATES = 8  # Conditions of one job, or states of one mixture; chosen.


class StateOrigin(StrEnum):
    """What tells the states apart."""

    CONDITIONS = "conditions"  # The tables say in which conditions each link was seen.
    MIXTURE = "mixture"  # They were inferred from one sample, in which a link needs only one state.


@dataclass(frozen=True, kw_only=True)
class State:
    """One state. Model 1 of its own result stands for it.

    Attributes:
        name: Its condition, or in a mixture its number from 1.
        folder: Its result folder, such as "states/apo". Empty if a mixture has only this state.
        links: The distinct crosslinks that it was built from.
        own_links: Those of them that no other state was built from.
        met_links: Those of them that it satisfies.
        probability: That of its model 1.
        confident: Whether that is 0.9 or more.
        share: In a mixture, the share of the true links that come from it, from 0 to 1.
        source: In a ranking, the file of its model 1.
    """

    name: str
    folder: str = ""
    links: int
    own_links: int
    met_links: int
    probability: float
    confident: bool
    share: float | None = None
    source: str | None = None


@dataclass(frozen=True, kw_only=True)
class MovedPart:
    """A domain or subunit that lies elsewhere in one state than in another.

    Attributes:
        residues: Its ranges, such as "B:963-1268".
        rmsd: Over its Cα atoms, with the two states superposed on their still part, Å.
        angle: By which it is turned, in degrees.
    """

    residues: tuple[str, ...]
    rmsd: float
    angle: float


@dataclass(frozen=True, kw_only=True)
class StateDifference:
    """How two states differ.

    Attributes:
        states: Their names.
        rmsd: Over all the Cα atoms that both have, superposed on all of them, Å.
        still: The ranges of the largest part that has one shape in both.
        moved: The parts that lie elsewhere, first the one that adds most to `rmsd`. Empty if the
            two are alike.
    """

    states: tuple[str, str]
    rmsd: float
    still: tuple[str, ...]
    moved: tuple[MovedPart, ...] = ()


@dataclass(frozen=True, kw_only=True)
class StateLink:
    """A distinct crosslink, as measured in model 1 of every state.

    Attributes:
        file: The table that it came from.
        line: Its line there.
        states: The states that were built from it. A shared link has all of them.
        distances: Its Cα distance in each state that can measure it, by the state's name, Å.
        explained_by: The states that satisfy it, the one in which it is shortest first.
    """

    file: str
    line: int
    states: tuple[str, ...]
    distances: Mapping[str, float] = field(default_factory=dict, hash=False)
    explained_by: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class StateTrial:
    """Whether a mixture is the better for one more state.

    Attributes:
        states: The number of states with it, from 2.
        unexplained_links: The crosslinks that the states before it violate.
        explained_links: Those of them that it satisfies.
        gain: By how much it raises the log likelihood of all the links.
        cost: The gain that it needs, since a free state explains some false links by chance.
        kept: Whether it gains more than it costs, and in a complex by links that are not all on one
            residue. If not, no further state was tried.
    """

    states: int
    unexplained_links: int
    explained_links: int
    gain: float
    cost: float
    kept: bool


@dataclass(frozen=True, kw_only=True)
class StateComparison:
    """A job's states, side by side. The job's own models and assessment are those of the first.

    Attributes:
        origin: Whether they are "conditions" or a "mixture".
        states: The one with most links first. A mixture has just one if no second pays for itself.
        differences: One for each pair of states.
        links: Each distinct crosslink, in the order of the tables.
        trials: For a mixture, one for each further state that was tried.
    """

    origin: StateOrigin
    states: tuple[State, ...]
    differences: tuple[StateDifference, ...] = ()
    links: tuple[StateLink, ...] = ()
    trials: tuple[StateTrial, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Mixture:
    """The answer of assembly when it may use several states.

    Attributes:
        states: The models of each, from the links in its assessment.
        shares: For each, the share of the true links that come from it.
        trials: One for each further state that was tried.
    """

    states: tuple[Assembly, ...]
    shares: tuple[float, ...]
    trials: tuple[StateTrial, ...]
