"""Subunits as assembly takes them, and the rigid bodies that they are made of."""

from collections.abc import Sequence
from dataclasses import dataclass

import gemmi

from foldlink.molecule.subunits import Subunit as PlannedSubunit
from foldlink_assembly.model.bodies import RigidBody, to_body


@dataclass(frozen=True, kw_only=True, eq=False)
class Subunit:
    """What a user names as one part of a complex.

    Attributes:
        structure: Its chains, whose names differ from those of every other subunit.
        predicted: Whether its B-factors are pLDDT, from 0 to 100.
    """

    structure: gemmi.Structure
    predicted: bool = False

    @classmethod
    def of(cls, planned: PlannedSubunit) -> "Subunit":
        """Take a subunit of a job's plan that has a structure."""
        assert planned.structure
        return cls(structure=planned.structure, predicted=planned.predicted)


def rigid_bodies(subunits: Sequence[Subunit]) -> list[RigidBody]:
    """List the rigid bodies of all subunits, in order."""
    return [
        to_body(subunit.structure, predicted=subunit.predicted, subunit=place)
        for place, subunit in enumerate(subunits)
    ]


def subunit_of_chains(subunits: Sequence[Subunit]) -> dict[str, int]:
    """Return for each chain's name the place of its subunit."""
    return {
        chain.name: place
        for place, subunit in enumerate(subunits)
        for chain in subunit.structure[0]
    }
