"""The energy of the heavy atoms at an interface, in kT, with its gradient."""

import math
from typing import NamedTuple

from foldlink.core.arrays import Floats, Ints
from foldlink.core.compiled import accumulate, add, compiled, cross, dot, get, minus, scale

SHORTEST, LONGEST, STIFFNESS = range(3)  # Columns of `Terms.springs`.
VOLUME, VOLUME_STIFFNESS = range(2)  # Columns of `Terms.volumes`.
DEPTH, FULL_WITHIN, NONE_PAST = range(3)  # Columns of `Terms.wells`.


class Terms(NamedTuple):
    """What acts between atoms.

    Attributes:
        spring_atoms: (n_springs, 2).
        springs: (n_springs, 3) the lengths in Å between which each is slack, and its stiffness
            beyond them in kT/Å². They are bonds, angles, repulsions and crosslinks.
        volume_atoms: (n_volumes, 4).
        volumes: (n_volumes, 2) the triple product of the vectors from the first atom to the other
            three in Å³, and its stiffness in kT/Å⁶. They keep hands, planes and torsions.
        well_atoms: (n_wells, 2).
        wells: (n_wells, 3) the depth of an attraction in kT, and the distances in Å over which it
            fades.
    """

    spring_atoms: Ints
    springs: Floats
    volume_atoms: Ints
    volumes: Floats
    well_atoms: Ints
    wells: Floats


@compiled
def evaluate(terms: Terms, atoms: Floats, gradient: Floats) -> float:
    """Return the energy of (n_atoms, 3) positions in Å, and write its gradient in kT/Å."""
    gradient.fill(0.0)
    energy = 0.0
    ends, springs = terms.spring_atoms, terms.springs
    for k in range(len(ends)):
        span = minus(get(atoms, ends[k, 1]), get(atoms, ends[k, 0]))
        square = dot(span, span)
        if springs[k, SHORTEST] ** 2 <= square <= springs[k, LONGEST] ** 2:
            continue
        length = math.sqrt(square + 1e-12)
        strain = length - min(max(length, springs[k, SHORTEST]), springs[k, LONGEST])
        energy += springs[k, STIFFNESS] * strain * strain
        slope = 2 * springs[k, STIFFNESS] * strain / length
        accumulate(gradient, ends[k, 1], 0, scale(span, slope))
        accumulate(gradient, ends[k, 0], 0, scale(span, -slope))

    corners, volumes = terms.volume_atoms, terms.volumes
    for k in range(len(corners)):
        apex = get(atoms, corners[k, 0])
        a = minus(get(atoms, corners[k, 1]), apex)
        b = minus(get(atoms, corners[k, 2]), apex)
        c = minus(get(atoms, corners[k, 3]), apex)
        by_a, by_b, by_c = cross(b, c), cross(c, a), cross(a, b)
        strain = dot(a, by_a) - volumes[k, VOLUME]
        energy += volumes[k, VOLUME_STIFFNESS] * strain * strain
        slope = 2 * volumes[k, VOLUME_STIFFNESS] * strain
        accumulate(gradient, corners[k, 0], 0, scale(add(add(by_a, by_b, 1.0), by_c, 1.0), -slope))
        accumulate(gradient, corners[k, 1], 0, scale(by_a, slope))
        accumulate(gradient, corners[k, 2], 0, scale(by_b, slope))
        accumulate(gradient, corners[k, 3], 0, scale(by_c, slope))

    ends, wells = terms.well_atoms, terms.wells
    for k in range(len(ends)):
        span = minus(get(atoms, ends[k, 1]), get(atoms, ends[k, 0]))
        square = dot(span, span)
        if square >= wells[k, NONE_PAST] ** 2:
            continue
        length, width = math.sqrt(square + 1e-12), wells[k, NONE_PAST] - wells[k, FULL_WITHIN]
        share = min((wells[k, NONE_PAST] - length) / width, 1.0)
        energy -= wells[k, DEPTH] * share * share * (3 - 2 * share)
        slope = wells[k, DEPTH] * 6 * share * (1 - share) / (width * length)
        accumulate(gradient, ends[k, 1], 0, scale(span, slope))
        accumulate(gradient, ends[k, 0], 0, scale(span, -slope))
    return energy
