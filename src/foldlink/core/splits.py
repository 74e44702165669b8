"""How a subunit divides into rigid bodies and flexible segments."""

from dataclasses import dataclass

from foldlink.core.arrays import Floats
from foldlink.core.crosslinks import Site


@dataclass(frozen=True, kw_only=True, eq=False)
class Split:
    """The rigid bodies of one subunit.

    An amino acid that is in no body is part of a flexible segment: a tail, a linker or a loop.
    Ligands and nucleic acids go with the body that they lie nearest to.

    Attributes:
        bodies: The amino acids of each body, in the structure's order. The largest body is first.
        as_given: (n_bodies, n_bodies) the probability, before the links between subunits are seen,
            that each two bodies lie in the complex as they do in the structure.
    """

    bodies: tuple[tuple[Site, ...], ...]
    as_given: Floats
