"""The numbers of copies that one job tries, side by side."""

from collections.abc import Mapping
from dataclasses import dataclass, field

COPIES_FOLDER = "copies"  # In a result folder. Each trial is a result folder in it.
TRIAL_MODELS = 2  # In that folder, unless the user asks for a number of models.
FREEDOM = "freedom"  # The name of what a trial pays for the places that its subunits may choose.
ROUGH_SEARCH = "it had only a rough search"  # A doubt.


@dataclass(frozen=True, kw_only=True)
class CopyTrial:
    """One number of each subunit, with one symmetry. Model 1 of its own result stands for it.

    Attributes:
        copies: The number of each subunit that was given a range, by its name.
        symmetry: The point group that was imposed, such as "C3". Empty for none.
        folder: Its result folder, such as "copies/A-3_B-3_C3".
        evidence: Log likelihoods that compare between trials: "crosslinks", "em_map" if there is a
            map, and "freedom", which is the cost of placing its subunits.
        behind: By how much their sum is lower than that of the first trial.
        ruled_out: Whether the data speak clearly against it.
        met_links: How many of `measured_links` it satisfies.
        measured_links: The crosslinks that all the trials are compared on.
        correlation: Of its density with any map.
        unexplained: The share of that map's density that it leaves unexplained, from 0 to 1.
        rough: Whether it had only the rough search with which every trial in a map begins.
    """

    copies: Mapping[str, int] = field(hash=False)
    symmetry: str = ""
    folder: str
    evidence: Mapping[str, float] = field(hash=False)
    behind: float
    ruled_out: bool
    met_links: int = 0
    measured_links: int = 0
    correlation: float | None = None
    unexplained: float | None = None
    rough: bool = False


@dataclass(frozen=True, kw_only=True)
class CopyComparison:
    """A job's numbers of copies. The job's own models and assessment are those of the first trial.

    Attributes:
        trials: Best first.
        decided: Whether the data tell the numbers: all trials with others are ruled out. Without a
            map no number is ruled out as too large, and with one that no trial fits, none is.
        margin: How far behind a trial must be to be ruled out, apart from any greater "freedom".
            A rough one must be twice as far.
        may_be_more: The subunits whose best number is the largest that was tried, while nothing
            speaks against more: there is no map, or it has room for another copy.
    """

    trials: tuple[CopyTrial, ...]
    decided: bool
    margin: float
    may_be_more: tuple[str, ...] = ()

    @property
    def possible(self) -> list[Mapping[str, int]]:
        """The distinct numbers that are not ruled out, best first."""
        kept = (trial.copies for trial in self.trials if not trial.ruled_out)
        return list({tuple(sorted(copies.items())): copies for copies in kept}.values())
