"""From a pose to the atoms of a complex."""

from collections.abc import Sequence
from dataclasses import dataclass

import gemmi
import numpy as np

from foldlink.core.arrays import Floats
from foldlink.core.assembly import Minimize
from foldlink.core.crosslinks import Site
from foldlink.core.structure import join, site_of
from foldlink.core.superposition import rigid_transform
from foldlink_assembly.model.subunits import Subunit, subunit_of_chains
from foldlink_assembly.model.transforms import ROTATION, apply
from foldlink_assembly.refinement.atoms import minimize_atoms
from foldlink_assembly.refinement.rigid import separate_bodies
from foldlink_assembly.scoring.clashes import CLASH_BELOW, INTERFACE_WITHIN, pairs_across
from foldlink_assembly.scoring.problem import Problem

_MAIN_CHAIN = {"N", "CA", "C", "O", "OXT", "CB"}


@dataclass(frozen=True, kw_only=True)
class Complex:
    """A refined pose, as atoms.

    Attributes:
        pose: (n_bodies, 3, 4) the transforms of the rigid bodies.
        structure: All chains. The first subunit lies as it was given.
        clashes: Pairs of heavy atoms in different subunits that are nearer than `CLASH_BELOW`.
        interface: The residues with a heavy atom within `INTERFACE_WITHIN` of another subunit.
    """

    pose: Floats
    structure: gemmi.Structure
    clashes: int
    interface: list[Site]


def build_complex(
    problem: Problem, subunits: Sequence[Subunit], pose: Floats, minimize: Minimize
) -> Complex:
    """Refine one (n_bodies, 3, 4) pose of a problem's bodies, and place the subunits' atoms."""
    problem.progress.raise_if_cancelled()
    pose = separate_bodies(problem, pose)
    from_files = [
        rigid_transform(transform[ROTATION], apply(transform, -body.centre[None])[0])
        for transform, body in zip(pose, problem.bodies, strict=True)
    ]
    structure = join(
        [subunit.structure for subunit in subunits],
        [from_files[0].inv() * transform for transform in from_files],
    )
    if minimize is not Minimize.RIGID:
        structure.remove_hydrogens()
    heavy = [place for place in structure[0].all() if not place.atom.is_hydrogen()]
    atoms = np.array([place.atom.pos.tolist() for place in heavy])
    subunit_of = subunit_of_chains(subunits)
    owners = np.array([subunit_of[place.chain.name] for place in heavy])
    if minimize is not Minimize.RIGID:
        side = [bool(p.residue.get_ca()) and p.atom.name not in _MAIN_CHAIN for p in heavy]
        is_free = np.array(side) | (minimize is Minimize.MAIN_CHAIN)
        is_sulfur = np.array([place.atom.element.name in ("S", "Se") for place in heavy])
        atoms = minimize_atoms(atoms, owners, is_sulfur, is_free)
        for place, position in zip(heavy, atoms.tolist(), strict=True):
            place.atom.pos = gemmi.Position(*position)
    touching = (heavy[k] for k in np.unique(pairs_across(atoms, owners, INTERFACE_WITHIN)))
    interface = [site_of(p.chain, p.residue) for p in touching if p.residue.get_ca()]
    return Complex(
        pose=pose,
        structure=structure,
        clashes=len(pairs_across(atoms, owners, CLASH_BELOW)),
        interface=list(dict.fromkeys(interface)),
    )
