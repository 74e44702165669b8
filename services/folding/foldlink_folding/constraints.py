"""The restraints as a Rosetta constraint file, with each spline written inline."""

from collections.abc import Iterator

import numpy as np

from foldlink.core.arrays import Floats
from foldlink_folding.kernel.pairs import VALUE, ActiveRestraints
from foldlink_folding.kernel.physics import LINK_SOFTNESS
from foldlink_folding.protocol import LINK_WEIGHT, Target
from foldlink_folding.restraints import DISTANCE_WEIGHT, Restraints

RELAX_CUTOFF = 0.15
# Rosetta searches an empty file for ever, so there is always this line.
_HEADER = (
    "# Weights for FastRelax: atom_pair_constraint 5, dihedral_constraint 1, angle_constraint 1\n"
)
_ATOMS = (
    "AtomPair CB {0} CB {1}",
    "Dihedral CA {0} CB {0} CB {1} CA {1}",
    "Dihedral N {0} CA {0} CB {0} CB {1}",
    "Dihedral N {1} CA {1} CB {1} CB {0}",
    "Angle CA {0} CB {0} CB {1}",
    "Angle CA {1} CB {1} CB {0}",
)
_LINK_EXCESS = np.r_[0, 0.25 * 1.5 ** np.arange(23)]  # In units of LINK_SOFTNESS, to 5,600 Å.


def full_atom_constraints(target: Target, restraints: Restraints) -> bytes:
    """Write what the protocol relaxes with. Glycine has no CB, so its pairs are left out."""
    has_cb = np.array(target.names) != "GLY"
    return write_constraints(restraints.select(RELAX_CUTOFF, residues=has_cb), target.links)


def write_constraints(terms: ActiveRestraints, links: Floats) -> bytes:
    """Write a constraint file, for residues numbered from 1.

    Args:
        terms: The predicted restraints to write.
        links: (n_links, 3) two residues, from 0, and the bound between their Cα atoms, Å.
    """
    return "".join([_HEADER, *_pair_lines(terms), *_link_lines(links)]).encode()


def _pair_lines(terms: ActiveRestraints) -> Iterator[str]:
    families = (terms.distance, *[terms.dihedral] * 3, *[terms.angle] * 2)
    for atoms, curves, (knots, table) in zip(_ATOMS, terms.curves.T, families, strict=True):
        # Rosetta adds the outermost knots itself, half a bin beyond the others.
        line = _spline(knots[1:-1], 2 * (knots[1] - knots[0]))
        on = curves >= 0
        for pair, values in zip(terms.pairs[on] + 1, table[curves[on], 1:-1, VALUE], strict=True):
            yield atoms.format(*pair) + line % tuple(values.tolist())


def _link_lines(links: Floats) -> Iterator[str]:
    values = LINK_WEIGHT / DISTANCE_WEIGHT * np.log1p(_LINK_EXCESS**2)
    for first, second, bound in links:
        line = _spline(bound + LINK_SOFTNESS * _LINK_EXCESS, 0.5)
        yield f"AtomPair CA {first + 1:.0f} CA {second + 1:.0f}" + line % tuple(values)


def _spline(knots: Floats, bin_size: float) -> str:
    """Return the end of a line, with a slot for each value. Rosetta refuses a trailing space."""
    x_axis = " ".join(f"{knot:.6g}" for knot in knots)
    return f" SPLINE TAG NONE 1 1 {bin_size:.5g} x_axis {x_axis} y_axis{' %.3f' * len(knots)}\n"
