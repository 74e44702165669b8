"""Which parts of a subunit may move, what that costs, and how it is searched."""

import math
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Moving:
    """Hinge motions that links ask for. A part's firmness is its contacts per residues ** (2/3)."""

    # The odds that some part has moved, before any link is seen.
    prior_odds: float = 0.7
    # The most that one body of a predicted structure has by itself.
    most_body_odds: float = 1.0
    # How far a part's log odds fall for each unit of firmness,
    firmness_cost: float = 1.4
    # and for each place where a chain enters or leaves it.
    cut_cost: float = 1.5
    # The fewest residues of a part.
    least_residues: int = 5
    # Residues. Of stretches whose ends are this near to each other, only the loosest is tried.
    same_cut: int = 3
    # The most parts that are tried.
    most_candidates: int = 250
    # The most parts that move at once.
    most_parts: int = 5

    # A motion is a bend, a swing or a flight. The standard deviation of each component of its turn,
    turns: tuple[float, ...] = (math.radians(18), math.radians(35), math.radians(70))
    # and of its shift at the hinge, Å.
    shifts: tuple[float, ...] = (2.0, 3.0, 8.0)
    # Residues on each side of a cut that can give way.
    play: int = 5
    # Å for each residue that such a stretch can span.
    rise: float = 3.1
    # kT for each Å² by which it would have to be longer.
    stretch_cost: float = 0.3
    # Å by which the two sides of a contact or a cut may slide at little cost.
    slide: float = 5.0
    # kT, times the root of the number of contacts, that more costs. It grows as a logarithm.
    contact_cost: float = 0.2
    # The same for each cut.
    hinge_cost: float = 0.5
    # Å between the Cα atoms of two bodies at which they begin to overlap,
    touching: float = 4.6
    # and overlap fully.
    overlapping: float = 3.0
    # kT for each residue that does.
    overlap_cost: float = 0.5

    # The prior of each of `CrosslinkModel.false_shares`. Links within a protein are seldom false.
    false_share_priors: tuple[float, ...] = (0.3, 0.595, 0.1, 0.005)
    # The factor by which links are taken to be longer than is usual for their reagent.
    spread: float = 1.45
    # Their yield also halves at their bound, and begins to fade this share of it earlier.
    fading_width: float = 0.15
    # Links whose ends are both within so many residues may be one spectrum, read twice.
    same_peptide: int = 3
    # Their correlation.
    near_ends: float = 0.5
    # The fewest violated links that can demand a motion.
    least_demanding: int = 2
    # Å by which a motion must shorten such a link, and by which it may then still be too long.
    grace: float = 3.0
    # The probability of a motion from which one is made.
    moves_from: float = 0.7

    # In a docked complex, so many links must ask for a part's motion,
    least_in_complex: int = 3
    # and this share of all that join it to the rest.
    share_in_complex: float = 0.3
    # The factor on its odds if enough of them lie within its subunit,
    by_inner: float = 0.5
    # and if not. The pose may then be at fault instead.
    by_outer: float = 0.05
    # The most parts that are tried there,
    most_in_complex: int = 12
    # chosen by their log odds, and this much for each link that asks for them.
    link_promise: float = 2.0
    # No further part is freed there once so many have moved.
    most_moved: int = 2

    # Two parts, one within the other, are freed at once if so many links of each
    least_for_arm: int = 3
    # are longer than this multiple of their bound.
    far_past: float = 1.75
    # The odds of such a pair against its inner part alone. Its parts let go of all their contacts.
    arm_odds: float = 20.0
    # The factor by which their hinges have more play and shift, and their overlaps cost less.
    arm_freedom: float = 2.5
    # The most such pairs that are tried.
    most_arms: int = 12
    # kT by which links that are far too long pull, halfway through the tempering.
    pull: float = 4.0
    # Motions that are drawn for each part,
    screening_draws: int = 48
    # and again for the likeliest parts,
    draws: int = 256
    # of which there are at most so many.
    most_redrawn: int = 8
    # Å of Cα RMSD within which two shapes are the same.
    same_within: float = 4.0
    # The least share of the posterior for which a further model is built.
    least_share: float = 0.03
    # Å of Cα RMSD from which a body counts as moved.
    moved_from: float = 1.0

    # The share of its links that a right structure may well violate.
    usual_violated: float = 0.1
    # It does not explain them if as many violations have less than this chance.
    unexplained_below: float = 0.05
    # The factor on the probability of a shape that has moved, since bodies are not truly rigid.
    moved_factor: float = 0.9


@dataclass(frozen=True, kw_only=True)
class Following:
    """Hinge motions and bends that a map asks for. Costs are in its log likelihood."""

    # The fewest residues of a part that a map can place.
    least_residues: int = 25
    # Its residues are also at least this many for each Å³ of the cube of the resolution.
    residues_per_element: float = 0.0125
    # The parts of a subunit that are tried in each round,
    tried_parts: int = 6
    # each from so many places.
    starts: int = 60
    # The most rounds, each of which frees one part in each subunit.
    most_parts: int = 4
    # The sides of a lone subunit's hinges that are searched for in the whole map,
    anchored_parts: int = 6
    # and the places that are kept of each.
    anchors: int = 4
    # The best shapes from those that are refined, in each hand.
    refined: int = 6
    # The most distinct shapes of them that are built.
    most_built: int = 2
    # What each freedom must gain: a part has six, and a bend one.
    freedom_cost: float = 2.5
    # It must gain this share of its subunit's own log likelihood too, since no model is exact.
    freedom_share: float = 0.002
    # By how much the log prior of a motion may fall short of none before the motion costs more.
    usual_motion: float = 5.0
    # The share of that cost which a part must gain by itself for all to be refined with it.
    promising: float = 0.3
    # What a link costs that is violated.
    link_cost: float = 3.0
    # For each Å² by which a chain is stretched,
    stretch_cost: float = 2.0
    # and by which the Cα atoms of two bodies are too near.
    overlap_cost: float = 1.0
    # The most steps of a refinement.
    steps: int = 15
    # Å. A subunit bends only in a map of this resolution or better.
    bends_within: float = 15.0
    # Its softest modes that are tried.
    modes: int = 10
    # Å of Cα RMSD: the standard deviation of a bend along the softest.
    bend_size: float = 1.5
    # The least such RMSD of a bend that is made.
    least_bend: float = 0.5
    # Differences between shapes are divided by this, since the errors of a model are not noise.
    temperature: float = 3.0
    # The most probability that a map gives to the shape of a lone subunit.
    trust: float = 0.95
    # From the first to the second of these fitted resolutions, Å, a factor on that falls from 1
    trusted_resolutions: tuple[float, ...] = (10.0, 25.0)
    # to this.
    blurred_factor: float = 0.55
    # As the share of it that lies in the density falls from the second of these to the first,
    inside_shares: tuple[float, ...] = (0.5, 0.75)
    # another falls to this.
    outside_factor: float = 0.1

    def cost_of_one(self, log_likelihood: float) -> float:
        """Return what a freedom costs in a subunit to which the map gives some log likelihood."""
        return self.freedom_cost + self.freedom_share * log_likelihood
