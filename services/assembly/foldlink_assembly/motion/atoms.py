"""From a shape of Cα atoms to all atoms, with sound geometry.

The bodies are taken to their places in steps. After each, the residues around the hinges are
minimized with the bonds, angles, planes and hands that they were given, so the turn spreads over
their torsions.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import gemmi
import numpy as np
from scipy.spatial import KDTree

from foldlink.core.arrays import Bools, Floats, Ints
from foldlink.core.crosslinks import Link, Site
from foldlink_assembly.model.clashes import CLASH_BELOW
from foldlink_assembly.model.layout import Layout
from foldlink_assembly.model.stretches import Stretch
from foldlink_assembly.model.subunits import subunit_of_chains
from foldlink_assembly.model.transforms import compose, invert
from foldlink_assembly.motion.linkage import SHIFT, TURN, Shape, carried
from foldlink_assembly.motion.strain import find_ties
from foldlink_assembly.motion.trace import Trace
from foldlink_assembly.refinement.atoms import Atoms
from foldlink_assembly.refinement.complexes import satisfied_links
from foldlink_assembly.refinement.force_field import Patch
from foldlink_assembly.refinement.interface import (
    find_clashes,
    minimize_patch,
    remove_clashes,
    repack_clashes,
)
from foldlink_assembly.refinement.symmetry import AtomSymmetry
from foldlink_assembly.refinement.whole_chains import with_flexible_segments

_HINGE_RADIUS = 10.0  # Å from its pivot at which a turn strains a hinge.
_STEP = 2.5  # Å by which a hinge is strained at a time.
_BRIDGE_PLAY = 2  # Residues on each side of a disulfide's cysteines that give way.
_NO_LINKS = np.empty((0, 2), np.int64), np.empty(0)
_MENDING = 3.0  # Weakens the tethers of a hinge's atoms, and stiffens their repulsion.


class Built(NamedTuple):
    """A structure in a new shape.

    Attributes:
        structure: Its heavy atoms.
        clashes: Pairs of them in different bodies that are nearer than `CLASH_BELOW`.
        is_closed: Whether every linker spans its gap.
    """

    structure: gemmi.Structure
    clashes: int
    is_closed: bool


def build_shape(
    given: gemmi.Structure,
    shape: Shape,
    layout: Layout,
    links: Sequence[Link],
    rng: np.random.Generator,
    stretches: Sequence[Stretch] = (),
) -> Built:
    """Give a structure another shape.

    Args:
        given: The structure that the shape's trace was read from. It is not changed.
        shape: Where its rigid residues go. The others, and ligands, go with the nearest of those.
        layout: Its subunits. Their flexible segments are rebuilt if they no longer fit.
        links: Those segments follow them, and no satisfied one is broken.
        rng: For those segments.
        stretches: Where predicted complexes place them.
    """
    trace, labels = shape.linkage.trace, shape.linkage.labels
    structure, subunit_of = given.clone(), subunit_of_chains(layout.subunits)
    structure.remove_hydrogens()
    in_hinge = _hinge_residues(shape, layout)
    if shape.linkage.parts:
        _move(Atoms.of(structure, subunit_of, {}), shape, in_hinge)
    structure, unclosed, *_ = with_flexible_segments(layout, structure, links, stretches, rng)
    if not (shape.linkage.parts or layout.segments):
        return Built(structure, 0, is_closed=True)
    pieces = np.where(in_hinge, -1 - np.arange(len(trace)), labels * len(trace) + trace.bodies)
    atoms = Atoms.of(structure, subunit_of, dict(zip(trace.network.sites, pieces, strict=True)))
    none, everything = AtomSymmetry.of(atoms, []), np.ones(len(atoms.given), bool)
    positions = remove_clashes(
        atoms, repack_clashes(atoms, none), everything, none, satisfied_links(links, atoms)
    )
    atoms.write(positions)
    return Built(structure, len(find_clashes(atoms, positions, CLASH_BELOW)), not unclosed)


def _hinge_residues(shape: Shape, layout: Layout) -> Bools:
    """Return (n_residues,) whether each gives way. Beside a gap in a chain, none needs to."""
    trace = shape.linkage.trace
    gaps = trace.gaps[trace.cuts(shape.linkage.labels)]
    ties, in_hinge = (
        find_ties(shape.linkage, layout.parameters.moving)[0],
        np.zeros(len(trace), bool),
    )
    for first, last in ties[: len(gaps)][gaps == 0]:
        in_hinge[first : last + 1] = True
    for cysteine in ties[len(gaps) :].ravel():
        in_hinge[max(cysteine - _BRIDGE_PLAY, 0) : cysteine + _BRIDGE_PLAY + 1] = True
    return in_hinge


def _move(atoms: Atoms, shape: Shape, in_hinge: Bools) -> None:
    """Bend the atoms of a structure, and take them to their bodies' places."""
    linkage, positions = shape.linkage, atoms.given.copy()
    carriers = _carriers(atoms, linkage.trace)[atoms.residue_of]
    none, bodies = AtomSymmetry.of(atoms, []), linkage.labels[carriers]
    if shape.bend is not None:
        positions += shape.bend[carriers]
        moves = np.linalg.norm(shape.bend[carriers], axis=1) > 0
        bent = Patch.around(atoms, atoms.given, positions, moves, _NO_LINKS)
        positions[bent.rows] = minimize_patch(bent, positions[bent.rows], none, 1.0)
    is_own = np.array([site in linkage.trace.network.index for site in atoms.sites])
    gives = in_hinge[carriers] & (is_own & atoms.is_amino_acid)[atoms.residue_of]
    hinges = Patch.around(atoms, atoms.given, positions, gives, _NO_LINKS) if gives.any() else None
    turns, shifts = (np.linalg.norm(shape.motion[own], axis=1) for own in (TURN, SHIFT))
    steps = math.ceil(max(_HINGE_RADIUS * turns + shifts) / _STEP + 1e-9) if hinges else 1
    path = linkage.transforms(np.linspace(0, 1, steps + 1)[:, None, None] * shape.motion)
    for step in compose(path[1:], invert(path[:-1])):
        positions = carried(step[bodies], positions)
        if hinges:
            positions[hinges.rows] = minimize_patch(hinges, positions[hinges.rows], none, _MENDING)
    atoms.write(positions)


def _carriers(atoms: Atoms, trace: Trace) -> Ints:
    """Return for each residue the trace's nearest: along its chain, or else in space."""
    index: Mapping[Site, int] = trace.network.index
    centres: Floats = (
        np.add.reduceat(atoms.given, atoms.starts[:-1]) / np.diff(atoms.starts)[:, None]
    )
    carriers: Ints = KDTree(trace.ca).query(centres)[1]
    chains = np.array([site.chain for site in atoms.sites])
    for chain in set(chains):
        rows = np.flatnonzero((chains == chain) & atoms.is_amino_acid)
        if held := [row for row in rows.tolist() if atoms.sites[row] in index]:
            nearest = KDTree(np.reshape(held, (-1, 1))).query(rows[:, None])[1]
            carriers[rows] = np.array([index[atoms.sites[row]] for row in held])[nearest]
    return carriers
