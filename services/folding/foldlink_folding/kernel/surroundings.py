"""What the rest of a complex, held still, does to one flexible chain."""

import math
from typing import NamedTuple

import numpy as np

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.compiled import add, callee, compiled, cross, dot, get, minus, put, scale
from foldlink.molecule.kernel.chain import (
    BODIES,
    CA,
    CARBONYL,
    CB,
    CORE,
    FORCE,
    TORQUE,
    WRENCH_COLUMNS,
    X,
    Y,
    Z,
    add_torsion_gradient,
    build_chain,
)
from foldlink.molecule.residues import POLAR_CONTACT
from foldlink_folding.kernel.physics import (
    OXYGEN,
    RADIUS,
    SphereChain,
    add_pair_force,
    apart,
    link_penalty,
    place_spheres,
)

_ATTRACTION_RANGE = 2.0  # Å past contact


class Surroundings(NamedTuple):
    """Fixed atoms, and the far ends of a chain's links to them."""

    atoms: Floats  # (n_atoms, 4) centre and radius, Å
    polar: Bools  # (n_atoms,) whether it is a nitrogen or an oxygen
    link_ends: Floats  # (n_links, 4) the other Cα, and in place of a radius the bound, Å
    linked: Ints  # (n_links,) the chain's residue


class InterfaceWeights(NamedTuple):
    """The weights of the terms between a chain and its surroundings."""

    repulsion: float  # Per Å² of overlap.
    attraction: float  # For two nonpolar atoms in contact.
    link: float


@callee
def _from_frame(points: Floats, placed: Floats, residue: int) -> Floats:
    """Take (n, 4) points with radii from a residue's frame to the chain's coordinates."""
    moved = points.copy()
    for k in range(len(points)):
        x, y, z = get(points, k)
        flat = add(get(placed, residue, CB), get(placed, residue, X), x)
        put(moved, k, 0, add(add(flat, get(placed, residue, Y), y), get(placed, residue, Z), z))
    return moved


@compiled
def interface_energy(
    torsions: Floats,
    chain: SphereChain,
    pivot: int,
    around: Surroundings,
    weights: InterfaceWeights,
) -> tuple[float, Floats, Floats]:
    """Score a chain's contacts and links with its surroundings.

    Args:
        torsions: (n_residues, 3) phi, psi and omega, radians.
        chain: Its atoms.
        pivot: The residue that stays in place when a torsion turns.
        around: The surroundings, in the frame of that residue.
        weights: Of the terms.

    Returns:
        The energy, its (n_residues, 3) derivatives by the torsions, and (2, 3) those by a shift of
        the whole chain and by a turn about the pivot's CB, along the axes of the pivot's frame.
    """
    placed = build_chain(torsions)
    spheres, residues = place_spheres(placed, chain)
    atoms, ends = (
        _from_frame(around.atoms, placed, pivot),
        _from_frame(around.link_ends, placed, pivot),
    )
    # The surroundings are fixed to the pivot, so they take the opposite of every force as a body of
    # their own, which then joins the pivot's.
    wrenches, outside = np.zeros((BODIES * len(placed) + 1, WRENCH_COLUMNS)), BODIES * len(placed)
    energy = 0.0
    for i in range(len(placed)):
        for b in range(len(atoms)):
            if apart(residues, i, atoms, b, _ATTRACTION_RANGE):
                continue
            for a in range(chain.first_spheres[i], chain.first_spheres[i + 1]):
                attracts = not (chain.polar[a] or around.polar[b])
                if apart(spheres, a, atoms, b, _ATTRACTION_RANGE if attracts else 0.0):
                    continue
                v = minus(get(spheres, a), get(atoms, b))
                d = math.sqrt(dot(v, v) + 1e-12)
                polar = chain.polar[a] and around.polar[b]
                gap = d - (POLAR_CONTACT if polar else spheres[a, RADIUS] + atoms[b, RADIUS])
                overlap, t = max(-gap, 0.0), max(gap, 0.0) / _ATTRACTION_RANGE
                depth = weights.attraction if attracts else 0.0
                energy += weights.repulsion * overlap * overlap - depth * (1 - t * t) ** 2
                slope = 4 * depth * (1 - t * t) * t / _ATTRACTION_RANGE
                slope -= 2 * weights.repulsion * overlap
                body = BODIES * i + (CARBONYL if a - chain.first_spheres[i] == OXYGEN else CORE)
                add_pair_force(wrenches, body, outside, get(spheres, a), scale(v, slope / d))
    for link, i in enumerate(around.linked):
        v = minus(get(placed, i, CA), get(ends, link))
        d = math.sqrt(dot(v, v))
        if d > ends[link, RADIUS]:
            penalty, slope = link_penalty(d - ends[link, RADIUS], weights.link)
            energy += penalty
            at = get(placed, i, CA)
            add_pair_force(wrenches, BODIES * i + CORE, outside, at, scale(v, slope / d))

    for column in range(WRENCH_COLUMNS):
        wrenches[BODIES * pivot + CORE, column] += wrenches[outside, column]
    gradient, rigid = np.zeros((len(placed), 3)), np.empty((2, 3))
    add_torsion_gradient(placed, wrenches[:outside], gradient)
    force = get(wrenches, outside, FORCE)
    torque = minus(get(wrenches, outside, TORQUE), cross(get(placed, pivot, CB), force))
    for k, column in enumerate((X, Y, Z)):
        axis = get(placed, pivot, column)
        rigid[0, k], rigid[1, k] = -dot(axis, force), -dot(axis, torque)
    return energy, gradient, rigid
