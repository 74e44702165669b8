"""Choosing between a map and its mirror image, which a reconstruction cannot tell apart."""

from typing import NamedTuple

from foldlink.core.em_map import Hand
from foldlink_assembly.parameters.em_map import MapNoise


class HandChoice(NamedTuple):
    """Which hand the models lie in.

    Attributes:
        hand: That one.
        lead: The log likelihood by which the better hand leads; None if only one was tried.
    """

    hand: Hand = Hand.AS_GIVEN
    lead: float | None = None


def choose_hand(lead_of_given: float, rules: MapNoise) -> HandChoice:
    """Decide by the log likelihood of the best model in the given map, less that in its mirror."""
    hand = Hand.AS_GIVEN if lead_of_given > 0 else Hand.MIRRORED
    return HandChoice(
        Hand.EITHER if abs(lead_of_given) < rules.hand_from else hand, abs(lead_of_given)
    )
