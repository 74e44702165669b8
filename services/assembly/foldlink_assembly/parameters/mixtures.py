"""The numbers that steer the search for further states."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Mixtures:
    """When a further state is looked for, and when it is kept."""

    # The log likelihood that a further pose of a complex must gain. By chance, one gains up to
    # about this much from simulated tables of one pose in which up to half of the links are false.
    cost_of_pose: float = 5.0
    # The same for a further shape of one protein, whose hinges allow far fewer.
    cost_of_shape: float = 2.0
    # The odds that a part has moved, in a state that is there to differ from the first.
    odds_of_motion: float = 20.0
    # Fewer unexplained links fix no place, and can always be satisfied.
    fewest_links: int = 3
    # A rough state that gains less than this share of the cost is not worth rebuilding.
    promising_share: float = 0.5
    # A state is rebuilt from a link if it has this share of the link's yield in the best state.
    least_yield_share: float = 0.5
    # The reactive pairs in reach are counted among at most so many residues.
    most_reactive: int = 2_000
    # Rounds of expectation maximization that find the states' shares of the links.
    share_rounds: int = 30
    # Two places of a subunit are looked for among so many rough ones,
    rough_places: int = 20_000
    # of which these many explain most links.
    kept_places: int = 3_000
    # The search for the best two starts from so many of those,
    pair_starts: int = 20
    # and each start takes the best partner of its last place so many times.
    pair_rounds: int = 4
    # There, a false link is as likely as a true one with this share of the mean yield.
    rough_floor: float = 0.4
    # That mean is taken over so many Cα atoms on each side.
    reach_probes: int = 40
    # Å within which a residue's neighbours show which way is out.
    normal_within: float = 14.0
    # Å of noise on that direction.
    tilt: float = 1.0
    # Å between the two Cα atoms that are laid face to face.
    gap: float = 4.0
    # Overlap is counted on so many Cα atoms of the subunit,
    overlap_probes: int = 20
    # as those that are within this many Å of another subunit's.
    overlap_within: float = 4.0
