"""The numbers that steer the search for further states."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Mixtures:
    """When a further state is looked for, and when it is kept."""

    # The log likelihood that it must gain. A subunit has some e¹⁰ places that links can tell apart,
    # so one of them explains about that much by chance.
    cost: float = 4.0
    # Fewer unexplained links fix no place, and can always be satisfied.
    fewest_links: int = 3
    # A rough state that gains less than this share of the cost is not worth rebuilding.
    promising_share: float = 0.5
    # A state is rebuilt from a link if it has this share of the link's yield in the best state.
    least_yield_share: float = 0.2
    # Rounds of expectation maximization that find the states' shares of the links.
    share_rounds: int = 30
