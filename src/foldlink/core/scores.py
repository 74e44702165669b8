"""What `score` measures in one structure, in the types that every layer shares."""

from typing import NamedTuple

from foldlink.core.assembly import MeasuredLink, ViolationGroup
from foldlink.core.em_map import EmMapFit


class Measurements(NamedTuple):
    """Links and a map against one structure.

    Attributes:
        links: One for each link that was given, in order.
        groups: Those that `violation_group` counts from 1.
        em_map: How the structure fits any map.
        into_map: The rows of the (3, 4) matrix that lays it there, one after the other.
    """

    links: tuple[MeasuredLink, ...]
    groups: tuple[ViolationGroup, ...]
    em_map: EmMapFit | None = None
    into_map: tuple[float, ...] = ()
